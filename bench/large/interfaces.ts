import { join } from "node:path";
import { bearer, type ConnectOptions, connect, type Peer } from "a2a-legate/client";
import type { Bench, Server } from "../bench.js";
import { freePort } from "../server-process.js";

interface Interface extends Pick<ConnectOptions, "binding" | "version"> {
  host?: "express" | "fastify" | "hono" | "gateway";
}

/** Each is called with the library's client. */
export const INTERFACES: Record<string, Interface> = {
  "1.0 JSON-RPC": {},
  "1.0 REST": { binding: "HTTP+JSON" },
  "1.0 gRPC": { binding: "GRPC" },
  "0.3 JSON-RPC": { version: "0.3" },
  "0.3 REST": { binding: "HTTP+JSON", version: "0.3" },
  "0.3 gRPC": { binding: "GRPC", version: "0.3" },
  "the preview": { version: "0.1" },
  Express: { host: "express" },
  Fastify: { host: "fastify" },
  Hono: { host: "hono" },
  "the gateway": { host: "gateway" },
};

export interface Target {
  /** For the gateway, the gateway and not its upstream. */
  server: Server;
  peer: Peer;
}

/** Starts fresh servers. All but the gateway share one store, so that a long history is made only once. */
export async function withInterface<Result>(
  bench: Bench,
  { host, binding = "JSONRPC", version = "1.0" }: Interface,
  use: (target: Target) => Promise<Result>,
): Promise<Result> {
  const program = { program: "large/agent" };
  async function call(server: Server): Promise<Result> {
    const peer = await connect(server.url, { auth: bearer(bench.token(0)), binding, version });
    return use({ server, peer }).finally(peer.close);
  }
  if (host === "gateway") {
    const env = { UPSTREAM_TOKEN: bench.token(1) };
    const inFront = ({ url }: Server): Promise<Result> =>
      bench.withServer(program, call, { args: ["--host", host, "--upstream", url], env });
    return bench.withServer(program, inFront, { args: ["--host", "serve"] });
  }
  const args = ["--host", host ?? "serve", ...(binding === "GRPC" ? ["--grpc-port", `${await freePort()}`] : [])];
  return bench.withServer(program, call, { args, store: join(bench.scratch, "large.db") });
}
