// An agent for large inputs, on its own port, in one of the frameworks, or as a gateway in front of another.

import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import {
  type Agent,
  bearer,
  defineAgent,
  jwt,
  openSite,
  type SkillResult,
  serve,
  skill,
  sqlite,
  type TaskContext,
} from "a2a-legate";
import { expressAgents, fastifyAgents, honoAgents } from "a2a-legate/adapters";

const text = { type: "string", default: "" } as const;
const { values: flags } = parseArgs({
  options: { port: text, "grpc-port": text, issuer: text, audience: text, store: text, host: text, upstream: text },
});
const port = Number(flags.port);
const loopback = { host: "127.0.0.1", port };
const settings = { auth: jwt({ issuer: flags.issuer, audience: flags.audience }), store: sqlite(flags.store) };
const cues = new EventEmitter();

/** `chat` asks for ever. `broadcast N` writes N chunks once another message says `go`. The rest is echoed. */
async function run(task: TaskContext): Promise<SkillResult> {
  const [verb, count] = (task.input.texts[0] ?? "").split(" ", 2);
  if (verb === "chat") return task.needInput("And then?");
  if (verb === "go") cues.emit("go");
  if (verb !== "broadcast") return task.message.parts;
  await Promise.all([once(cues, "go"), task.progress()]);
  const artifact = task.artifact("chunks");
  for (let chunk = 0; chunk < Number(count); chunk++) await Promise.all([artifact.write(`${chunk},`), sleep(1)]);
  return undefined;
}

const agent: Agent = defineAgent({
  name: "Large inputs",
  description: "Echoes, converses and broadcasts",
  inputModes: ["*/*"],
  outputModes: ["*/*"],
  skills: { script: skill({ description: "Does what the first word says", run }) },
  ...settings,
});

if (flags.host === "serve") {
  await serve(agent, { port, grpcPort: flags["grpc-port"] ? Number(flags["grpc-port"]) : undefined });
} else if (flags.host === "gateway") {
  const { gatewayAgent } = await import("a2a-legate/gateway");
  const upstream = { url: flags.upstream, auth: bearer(process.env.UPSTREAM_TOKEN ?? "") };
  await serve(gatewayAgent({ id: "gateway", upstream, ...settings }), { port });
} else {
  const site = await openSite(agent, { url: `http://127.0.0.1:${port}/` });
  if (flags.host === "express") {
    (await import("express")).default().use(expressAgents(site)).listen(loopback);
  } else if (flags.host === "fastify") {
    await (await import("fastify")).default().addHook("onRequest", fastifyAgents(site)).listen(loopback);
  } else {
    const { fetch } = new (await import("hono")).Hono().use(honoAgents(site));
    (await import("@hono/node-server")).serve({ fetch, port, hostname: loopback.host });
  }
}
