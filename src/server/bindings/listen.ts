import { createServer, type RequestListener, type Server, type ServerOptions } from "node:http";
import type { Socket } from "node:net";
import { A2AError } from "../../protocol/errors.js";
import type { Site } from "../exchange.js";
import { refuse } from "./http-core.js";
import { NodePort, nodeHandler } from "./node-handler.js";
import { bind, type ListenOptions, tlsOptions } from "./sockets.js";

export type { ListenOptions };

export interface Listener {
  readonly port: number;
  readonly grpcPort?: number | undefined;
  /** Until this is called, requests get UNAVAILABLE. */
  attach(site: Site): void;
  /**
   * Stops listening at once, and ends each connection when it is idle. Resolves when the last has ended, so drain the
   * engine before waiting for it. What is still open shortly after `limits.shutdownMs` is cut.
   */
  close(): Promise<void>;
}

/** Longer than the minute after which load balancers drop an idle connection, so that they close it first. */
const KEEP_ALIVE_MS = 65_000;
/** Room for an access token, a DPoP proof and a chain of grants. */
const HEADER_BYTES = 64 * 1024;
const SWEEP_MS = 20;
/** For the last answers of a shutdown to leave. */
const LAST_WORDS_MS = 2000;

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

/** Binds before there is a site, so that a port that the system chose can go into the site's URL. */
export async function listen(options: ListenOptions): Promise<Listener> {
  const { limits } = options;
  const server = await createHttpServer(options);
  let handle: RequestListener = (request, response) =>
    refuse(new NodePort(request, response, limits), new A2AError("UNAVAILABLE", "The agent is starting"));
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
      server.on("error", (error) => site.log.error({ err: error }, "A connection could not be accepted"));
    },
    close: closeHttp,
  };
}
