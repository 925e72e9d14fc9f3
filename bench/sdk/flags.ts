import { parseArgs } from "node:util";

const text = { type: "string", default: "" } as const;

/** The flags of this process, which is one of the official SDK's servers. */
export const { values: flags } = parseArgs({
  options: {
    port: text,
    "grpc-port": text,
    issuer: text,
    audience: text,
    store: text,
    "webhook-allow": text,
    synchronous: { type: "string", default: "FULL" },
  },
});
