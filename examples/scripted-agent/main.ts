import { parseArgs } from "node:util";
import { A2AError, jwt, localIssuer, serve, storeAt } from "a2a-legate";
import { scriptedAgent } from "./agent.js";
import { KIT_VERSIONS, kitAgent } from "./kit.js";

const { values: flags } = parseArgs({
  options: {
    port: { type: "string", default: "4000" },
    "grpc-port": { type: "string" },
    issuer: { type: "string" },
    audience: { type: "string", default: "scripted" },
    store: { type: "string" },
    kit: { type: "string" },
    "webhook-allow": { type: "string", multiple: true, default: [] },
  },
});

try {
  const { issuer, audience, store, "grpc-port": grpcPort } = flags;
  const kit = KIT_VERSIONS.find((version) => version === flags.kit);
  if (kit !== flags.kit) throw new A2AError("INVALID_CONFIGURATION", `--kit takes ${KIT_VERSIONS.join(" or ")}.`);
  const settings = {
    auth: issuer ? jwt({ issuer, audience }) : localIssuer(),
    store: store ? storeAt(store) : undefined,
    grants: { issuers: [issuer ?? "legate:local"], audience },
    push: { allow: flags["webhook-allow"] },
  };
  const server = await serve(kit ? kitAgent(kit, settings) : scriptedAgent(settings), {
    // The 0.3 kit misreads a bare host and port.
    grpcUrl: kit === "0.3" && grpcPort ? `http://127.0.0.1:${grpcPort}` : undefined,
    port: Number(flags.port),
    grpcPort: grpcPort ? Number(grpcPort) : undefined,
  });
  console.log(`Serving at ${server.url}`);
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => server.close().then(() => process.exit()));
} catch (error) {
  if (!(error instanceof A2AError)) throw error;
  console.error(error.message);
  process.exitCode = 2;
}
