import { readFileSync } from "node:fs";
import type { Command } from "commander";
import type { JWK } from "jose";
import type { DiscoverOptions } from "../client/discovery/discover.js";
import { badConfiguration } from "../protocol/errors.js";
import { safeLine } from "../protocol/terminal-text.js";
import { repeated } from "./flags.js";
import { note } from "./output.js";

export interface DiscoveryFlags {
  cardUrl?: string;
  allowOrigin?: string[];
  cardKey?: string[];
  lock?: string;
  tenant?: string;
  dangerouslyAllowHttp?: boolean;
}

/** The flags that say where an agent's card is, and how far to trust it. */
export function addDiscoveryFlags(command: Command): Command {
  return command
    .option("--card-url <url>", "where the card is, if not at the well-known path")
    .option("--allow-origin <origin>", "another origin that the card may send calls to (repeatable)", repeated)
    .option(
      "--card-key <file>",
      "a JWK, JWKS or PEM file; the card must be signed with such a key (repeatable)",
      repeated,
    )
    .option("--lock <file>", "the lock file of pinned cards (default: LEGATE_LOCK, or legate.lock.json)")
    .option("--dangerously-allow-http", "allow plain HTTP beyond loopback");
}

export function discoverOptionsFrom(flags: DiscoveryFlags): DiscoverOptions {
  return {
    cardUrl: flags.cardUrl,
    allowOrigins: flags.allowOrigin,
    keys: flags.cardKey?.flatMap(readKeys),
    lockFile: flags.lock,
    tenant: flags.tenant,
    dangerouslyAllowHttp: flags.dangerouslyAllowHttp,
    alert: ({ type, message, action }) => note(safeLine(`alert ${type}: ${message.replace(/\.$/, "")}. ${action}`)),
  };
}

function readKeys(path: string): (JWK | string)[] {
  const text = new TextDecoder().decode(readFileSync(path));
  if (text.includes("-----BEGIN")) return [text];
  try {
    const json = JSON.parse(text);
    return json.keys ?? [json];
  } catch {
    throw badConfiguration(`--card-key ${path} is neither JSON (a JWK or a JWKS) nor PEM`);
  }
}
