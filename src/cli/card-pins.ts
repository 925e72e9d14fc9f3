import { approveCard } from "../client/discovery/approve.js";
import { withCardCredential } from "../client/discovery/card-credential.js";
import type { DiscoverOptions } from "../client/discovery/discover.js";
import { type CardChange, refusesAgent } from "../client/discovery/drift.js";
import { assertSignature, inspect } from "../client/discovery/inspect.js";
import { lockPath, reviewableJson } from "../client/discovery/lock-file.js";
import { digestOf } from "../protocol/digest.js";
import { badConfiguration } from "../protocol/errors.js";
import { safeLine } from "../protocol/terminal-text.js";
import { type AgentFlags, connectOptionsFrom } from "./agent-flags.js";
import { EXIT } from "./exit-codes.js";
import { note, print, printJson } from "./output.js";

export interface CardFlags extends AgentFlags {
  output: "text" | "json";
}

export function cardOptionsFrom(flags: CardFlags): DiscoverOptions {
  return withCardCredential(flags.agent, connectOptionsFrom(flags));
}

export async function pinCard(flags: CardFlags & { digest?: string }): Promise<void> {
  const { agentUrl, lockFile, pin, changes } = await approveCard(flags.agent, {
    ...cardOptionsFrom(flags),
    digest: flags.digest,
  });
  if (flags.output === "json") printJson({ agentUrl, lockFile, digest: digestOf(pin), changes });
  else printChanges(changes ?? []);
  note(`Pinned ${agentUrl} in ${lockFile}, ${pin.keys.length > 0 ? "with its key" : "as an unsigned card"}.`);
}

export async function diffCard(flags: CardFlags): Promise<void> {
  const options = cardOptionsFrom(flags);
  const inspection = await inspect(flags.agent, options);
  const { agentUrl, pinned, current, changes } = inspection;
  if (!pinned)
    throw badConfiguration(`${agentUrl} has no pin in ${lockPath(options.lockFile)}. Run \`legate card pin\` first`);
  assertSignature(inspection);
  const refused = changes.some(refusesAgent);
  const digest = digestOf(current);
  if (flags.output === "json") printJson({ agentUrl, refused, digest, changes });
  else printChanges(changes);
  if (changes.length === 0) return note("The card matches its pin.");
  note(
    `${refused ? "The agent is refused until this is approved. " : ""}To approve, run \`legate card pin\` with --digest ${digest}`,
  );
  process.exitCode = refused ? EXIT.badCard : EXIT.error;
}

function printChanges(changes: CardChange[]): void {
  for (const { kind, path, before, after } of changes) {
    print(safeLine(`${path} (${kind.replace("_", " ")})`));
    if (before !== undefined) print(`- ${reviewableJson(before)}`);
    if (after !== undefined) print(`+ ${reviewableJson(after)}`);
  }
}
