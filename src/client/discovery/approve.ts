import { existsSync } from "node:fs";
import { digestOf } from "../../protocol/digest.js";
import { A2AError } from "../../protocol/errors.js";
import type { CardChange } from "./drift.js";
import { assertSignature, type InspectOptions, inspect } from "./inspect.js";
import { lockPath, type Pin, readPin, writePin } from "./lock-file.js";

export interface ApproveOptions extends InspectOptions {
  /** From a card_drift alert or `legate card diff`. With it, only the very card that was reviewed is pinned. */
  digest?: string | undefined;
}

export interface Approval {
  agentUrl: string;
  lockFile: string;
  pin: Pin;
  /** Undefined for an agent that had no pin. */
  changes: CardChange[] | undefined;
}

/** Pins an agent's card as it is now, which approves any change. The lock file is made if need be. */
export async function approveCard(url: string | URL, options: ApproveOptions = {}): Promise<Approval> {
  const lockFile = lockPath(options.lockFile);
  const inspection = await inspect(
    url,
    { ...options, refresh: true },
    existsSync(lockFile) ? readPin : () => undefined,
  );
  assertSignature(inspection);
  const { agentUrl, pinned, current, changes } = inspection;
  if (options.digest !== undefined && options.digest !== digestOf(current)) {
    throw new A2AError(
      "UNTRUSTED_PEER",
      `The card of ${agentUrl} is no longer the one that was reviewed. Review it again`,
    );
  }
  writePin(lockFile, agentUrl, current);
  return { agentUrl, lockFile, pin: current, changes: pinned && changes };
}
