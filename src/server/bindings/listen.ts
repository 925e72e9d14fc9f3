import type { RequestListener, Server, ServerOptions } from "node:http";
import type { Socket } from "node:net";
import { createServer } from "../../net/node-http.js";
import { nodeHandler } from "./node-handler.js";
import { bind, KEEP_ALIVE_MS, LAST_WORDS_MS, type Listener, type ListenOptions, tlsOptions } from "./sockets.js";

export type { Listener, ListenOptions };

/** Room for an access token, a DPoP proof and a chain of grants. */
const HEADER_BYTES = 64 * 1024;
const SWEEP_MS = 20;

async function createHttpServer(options: ListenOptions): Promise<Server> {
  const { senderIdleMs, requestMs } = options.limits;
  const http: ServerOptions = {
    headersTimeout: Math.min(senderIdleMs, requestMs),
    // A body that is being read has its own timer, which answers in the binding's terms.
    requestTimeout: requestMs + senderIdleMs,
    connectionsCheckingInterval: Math.min(1000, senderIdleMs),
    keepAliveTimeout: KEEP_ALIVE_MS,
    maxHeaderSize: HEADER_BYTES,
  };
  if (!options.tls) return createServer(http);
  return (await import("node:https")).createServer({ ...http, ...tlsOptions(options.tls, options) });
}

async function listenHttp(options: ListenOptions): Promise<Listener> {
  const { limits } = options;
  const server = await createHttpServer(options);
  const early: Parameters<RequestListener>[] = [];
  let handle: RequestListener = (...exchange) => early.push(exchange);
  server.on("request", (request, response) => handle(request, response));
  // A client that asks first is told to send its body only once it has been authenticated.
  server.on("checkContinue", (request, response) => {
    request.once("resume", () => response.headersSent || response.writeContinue());
    handle(request, response);
  });
  const sockets = new Set<Socket>();
  function forget(this: Socket): void {
    sockets.delete(this);
  }
  server.on(options.tls ? "secureConnection" : "connection", (socket: Socket) =>
    sockets.add(socket.on("close", forget)),
  );

  const port = await bind(server, options.host, options.port, "port");

  async function closeHttp(): Promise<void> {
    const sweep = setInterval(() => {
      server.closeIdleConnections();
      for (const [request] of early.splice(0)) request.destroy();
      // Node does not count a connection as idle before its first request.
      for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
    }, SWEEP_MS);
    const deadline = setTimeout(() => server.closeAllConnections(), limits.shutdownMs + LAST_WORDS_MS);
    await new Promise((resolve) => server.close(resolve));
    clearInterval(sweep);
    clearTimeout(deadline);
  }

  return {
    port,
    attach(site) {
      handle = nodeHandler(site);
      for (const exchange of early.splice(0)) handle(...exchange);
      server.on("error", (error) => site.log.error({ err: error }, "A connection could not be accepted"));
    },
    close: closeHttp,
  };
}

/** Binds before there is a site, so that a port that the system chose can go into the site's URL. */
export async function listen(options: ListenOptions): Promise<Listener> {
  if (options.grpcPort === undefined) return listenHttp(options);
  // First, since it is the HTTP port that supervisors watch.
  const grpc = await (await import("./grpc-listen.js")).listenGrpc(options, options.grpcPort);
  const http = await listenHttp(options).catch(async (error) => {
    await grpc.close();
    throw error;
  });
  return {
    port: http.port,
    grpcPort: grpc.port,
    attach(site) {
      http.attach(site);
      grpc.attach(site);
    },
    async close() {
      await Promise.all([http.close(), grpc.close()]);
    },
  };
}
