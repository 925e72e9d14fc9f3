// The scripted agent once for each authentication scheme, each at its own path, over TLS and on one store.

import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { apiKeys, basicAuth, introspection, jwt, mutualTls, serve, spiffeJwt, spiffeX509, sqlite } from "a2a-legate";
import { scriptedAgent } from "../examples/scripted-agent/agent.js";

export interface SchemeSettings {
  tls: { cert: string; key: string };
  /** In place of `--issuer`: it also binds tokens and answers introspection. */
  issuer: string;
  users: Record<string, { passwordHash: string }>;
  authorityPath: string;
  svidKeysPath: string;
}

const text = { type: "string", default: "" } as const;
const { values: flags } = parseArgs({
  options: { port: text, issuer: text, audience: text, store: text, settings: text },
});
const { audience } = flags;
const { tls, issuer, users, authorityPath, svidKeysPath }: SchemeSettings = JSON.parse(
  readFileSync(flags.settings, "utf8"),
);

const schemes = {
  jwt: jwt({ issuer, audience }),
  introspection: introspection({ issuer, audience, clientId: "agent", clientSecret: "secret" }),
  apiKeys: apiKeys(),
  basicAuth: basicAuth({ users }),
  mutualTls: mutualTls({ ca: authorityPath }),
  spiffeX509: spiffeX509({ bundles: { "bench.test": authorityPath } }),
  spiffeJwt: spiffeJwt({ bundles: { "bench.test": svidKeysPath }, audience }),
};

const agents = Object.entries(schemes).map(([path, auth]) => scriptedAgent({ id: path, path, auth }));
await serve(agents, { port: Number(flags.port), store: sqlite(flags.store), tls });
