import { resolve } from "node:path";
import * as z from "zod";
import { badConfiguration } from "../../protocol/errors.js";
import type { Agent } from "../../server/define-agent.js";
import { DEFAULT_LIMITS } from "../../server/limits.js";
import { DEFAULT_THRESHOLDS } from "../../server/observer-rates.js";
import { publicUrl } from "../../server/public-url.js";
import type { ServeOptions } from "../../server/serve.js";
import { storeAt } from "../../store/providers.js";
import { gatewayAgent } from "../gateway-agent.js";
import { attempt, fileIn, flag, headers, limitsLike, made, milliseconds, pathIn, port, text, texts } from "./fields.js";
import { type Rules, ruleFields } from "./rules.js";
import { type UpstreamEntry, upstreamSchema } from "./upstream.js";

/** What `serve` takes. */
export interface GatewayConfig {
  agents: Agent[];
  options: ServeOptions;
}

const upstreamName = z.string().regex(/^\w[\w-]*$/, "a name has letters, digits, '_' and '-'");

function serverFields(folder: string): z.ZodRawShape {
  const file = fileIn(folder);
  const webhook = z.strictObject({ url: text, headers: headers.optional(), dangerouslyAllowHttp: flag.optional() });
  return z
    .object({
      publicUrl: made(text, (url) => publicUrl(url, true)).describe("The address that callers use"),
      host: text,
      port,
      grpcPort: port,
      grpcUrl: text,
      tls: z.strictObject({ cert: file, key: file }),
      store: made(text, (at) => storeAt(/^\w+:\/\//.test(at) ? at : resolve(folder, at))).describe(
        "A SQLite file or a postgres:// URL",
      ),
      dataDir: pathIn(folder),
      limits: limitsLike(DEFAULT_LIMITS),
      cors: texts,
      alerts: z.strictObject({ webhook, thresholds: limitsLike(DEFAULT_THRESHOLDS) }).partial(),
      audit: z.strictObject({ checkpointMs: milliseconds }).partial(),
      metrics: z.strictObject({ port, host: text.optional() }),
      dangerouslyAllowPlainHttp: flag,
    })
    .partial().shape;
}

/** The one description of the file: it checks it, makes the agents, and gives the JSON Schema. */
export function configSchema(folder: string): z.ZodType<GatewayConfig> {
  const rules = ruleFields(folder);
  const upstreams = z
    .record(upstreamName, upstreamSchema(folder, rules))
    .refine((entries) => Object.keys(entries).length > 0, "needs at least one upstream");
  const file = z.strictObject({ ...serverFields(folder), ...rules, upstreams });
  return file.transform(({ upstreams: entries, ...top }, context) => {
    const fields = Object.entries(top);
    const shared: Rules = Object.fromEntries(fields.filter(([name]) => name in rules));
    const server = fields.filter(([name]) => !(name in rules));
    const options = Object.fromEntries(server.map(([name, value]) => [name === "publicUrl" ? "url" : name, value]));
    const agents = Object.entries(entries).map(([id, entry]) =>
      attempt(context, ["upstreams", id], () => agentOf(id, { ...shared, ...entry })),
    );
    return { agents, options };
  });
}

export function configJsonSchema(): object {
  return {
    title: "Legate gateway",
    ...z.toJSONSchema(configSchema("."), { io: "input", target: "draft-7" }),
  };
}

function agentOf(id: string, { auth, allow, files, card, path = id, ...settings }: UpstreamEntry): Agent {
  if (!auth) throw badConfiguration("needs `auth`, here or at the top of the file, to say who may call");
  return gatewayAgent({ ...settings, ...card, ...files, id, auth, path, policy: allow });
}
