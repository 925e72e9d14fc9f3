import { createServer, type Socket } from "node:net";
import { createServer as createTlsServer } from "node:tls";
import type { ServerInterceptor } from "@grpc/grpc-js";
import { endpointOf } from "../../protocol/card/endpoint.js";
import { loadGrpc, METHODS, type Method } from "../../protocol/grpc/service.js";
import type { Endpoint } from "../exchange.js";
import { type GrpcContext, GrpcExchange } from "./grpc-exchange.js";
import { bind, KEEP_ALIVE_MS, LAST_WORDS_MS, type Listener, type ListenOptions, tlsOptions } from "./sockets.js";

const BY_PATH = new Map(METHODS.map((method) => [method.path, method]));

/** Pings find a client that vanished, and keep a quiet stream open through a load balancer. */
const PING_MS = 30_000;

const asItIs = (bytes: Buffer): Buffer => bytes;

function peerOf({ remoteAddress, remotePort }: { remoteAddress?: string; remotePort?: number }): string {
  return `${remoteAddress} ${remotePort}`;
}

/** As a client reads it from the card. */
function publicOrigin({ url, cards }: Endpoint): string {
  const listed = [...cards.values()]
    .flatMap((card) => card.supportedInterfaces)
    .find((it) => it.protocolBinding === "GRPC");
  const address = listed && endpointOf(listed, url.protocol);
  return (address instanceof URL ? address : url).origin;
}

/**
 * Serves the site's first endpoint, in 1.0 and 0.3. The sockets are ours, so that TLS is set up as it is for HTTPS and
 * the authenticator sees the client's whole chain.
 */
export async function listenGrpc(options: ListenOptions, grpcPort: number): Promise<Listener> {
  const grpc = await loadGrpc();
  const { limits, tls } = options;
  const sockets = new Map<string, Socket>();
  const early: Socket[] = [];
  let context: GrpcContext | undefined;

  // The library's own handlers read the request first. An interceptor that never starts them has the call to itself.
  const takeCall: ServerInterceptor = ({ path }, call) => {
    const socket = tls && sockets.get(peerOf(call.getConnectionInfo()));
    new GrpcExchange(context as GrpcContext, BY_PATH.get(path) as Method, call, socket).run();
    return new grpc.ServerInterceptingCall(call, { start() {} });
  };
  const service = new grpc.Server({
    interceptors: [takeCall],
    "grpc.enable_channelz": 0,
    "grpc.max_receive_message_length": limits.requestBytes,
    "grpc.max_concurrent_streams": limits.streamsPerCaller,
    "grpc.max_connection_idle_ms": KEEP_ALIVE_MS,
    "grpc.keepalive_time_ms": PING_MS,
  });
  for (const { path } of METHODS) service.register(path, () => {}, asItIs, asItIs, "bidi");
  const injector = service.createConnectionInjector(grpc.ServerCredentials.createInsecure());

  const accept = (socket: Socket): void => {
    const peer = peerOf(socket);
    sockets.set(peer, socket);
    socket.on("close", () => sockets.get(peer) === socket && sockets.delete(peer));
    if (context) injector.injectConnection(socket);
    else early.push(socket.on("error", () => socket.destroy()));
  };
  const server = tls
    ? createTlsServer({ ...tlsOptions(tls, options), ALPNProtocols: ["h2"] }, accept)
    : createServer(accept);

  return {
    port: await bind(server, options.host, grpcPort, "grpcPort"),
    attach(site) {
      const endpoint = site.endpoints[0] as Endpoint;
      context = { grpc, site, endpoint, origin: publicOrigin(endpoint) };
      for (const socket of early.splice(0)) if (!socket.destroyed) injector.injectConnection(socket);
      server.on("error", (error) => site.log.error({ err: error }, "A gRPC connection could not be accepted"));
    },
    async close() {
      const cut = (): void => sockets.forEach((socket) => void socket.destroy());
      const deadline = setTimeout(cut, limits.shutdownMs + LAST_WORDS_MS);
      for (const socket of early.splice(0)) socket.destroy();
      service.tryShutdown(() => {});
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(deadline);
    },
  };
}
