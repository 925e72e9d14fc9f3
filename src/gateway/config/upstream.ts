import * as z from "zod";
import { pinnedKeys } from "../../client/discovery/card-keys.js";
import { operatorUrl } from "../../client/discovery/origins.js";
import { DEFAULT_CLIENT_LIMITS } from "../../client/limits.js";
import type { GatewayOptions } from "../options.js";
import { credentialSchema } from "./credential.js";
import { count, fileIn, flag, headers, limitsLike, made, milliseconds, pathIn, text, texts } from "./fields.js";
import type { Rules } from "./rules.js";

export interface UpstreamEntry extends Rules, Pick<GatewayOptions, "path" | "tenant" | "upstream"> {
  card?: Pick<GatewayOptions, "name" | "description" | "version" | "provider" | "documentationUrl" | "iconUrl">;
}

// The gateway watches the card by `watchMs`.
const { cardMs: _, ...callLimits } = DEFAULT_CLIENT_LIMITS;

const card = z
  .strictObject({
    name: text,
    description: text,
    version: text,
    provider: z.strictObject({ organization: text, url: text }),
    documentationUrl: text,
    iconUrl: text,
  })
  .partial()
  .describe("Replaces what the upstream's card says");

/** One entry of `upstreams`: where the agent is and how to call it, where it is served, and rules of its own. */
export function upstreamSchema(folder: string, rules: z.ZodRawShape): z.ZodType<UpstreamEntry> {
  const file = fileIn(folder);
  const url = made(text, (given) => operatorUrl(given, "It", true).href);
  const calling = {
    credential: credentialSchema(folder).describe("What the gateway shows to the upstream"),
    actor: text.describe("The gateway's name at the upstream. With it, `grant` is passed on"),
    headers,
    tls: z.strictObject({ ca: file, cert: file, key: file }).partial(),
    cardUrl: url,
    keys: made(z.array(file), pinnedKeys).describe("The card must be signed with one of these"),
    lockFile: pathIn(folder),
    binding: z.enum(["JSONRPC", "HTTP+JSON", "GRPC"]),
    a2aVersion: z.literal(["1.0", "0.3", "0.1", 1, 0.3, 0.1]).transform((version) => Number(version).toFixed(1)),
    upstreamTenant: text,
    extensions: texts.describe("Are activated on every request to the upstream"),
    makesContextIds: flag,
    startMs: milliseconds,
    watchMs: milliseconds,
    cardTimeoutMs: milliseconds,
    cardBytes: count,
    callLimits: limitsLike(callLimits),
    dangerouslyIgnoreReceipts: flag,
  };
  const serving = { path: z.string().describe("Its name by default"), tenant: text, card };
  const optional = z.object({ ...calling, ...serving }).partial().shape;
  return z.strictObject({ url, ...optional, ...rules }).transform((entry) => {
    const fields = Object.entries(entry);
    const isCalling = (name: string): boolean => name === "url" || name in calling;
    const upstream = fields.flatMap(([name, value]) => (isCalling(name) ? [[RENAMED[name] ?? name, value]] : []));
    const own = fields.filter(([name]) => !isCalling(name));
    return { ...Object.fromEntries(own), upstream: Object.fromEntries(upstream) };
  });
}

/** In an entry, the library's names for these mean something on the callers' side. */
const RENAMED: Record<string, keyof GatewayOptions["upstream"]> = {
  credential: "auth",
  a2aVersion: "version",
  upstreamTenant: "tenant",
  callLimits: "limits",
};
