import { CLOCK_TOLERANCE_MS } from "../identity/jwt-check.js";
import { digestOf } from "../protocol/digest.js";
import type { EntryStore } from "../store/entry-contract.js";
import { actorsOf, type Grant, type GrantNeed, shortfall, type VerifiedGrant } from "./grant.js";

const SPACE = "spent-grants";
/** A spent grant is remembered for longer than any replica's clock can think it valid. */
const CLOCK_SKEW_MS = 60 * 60_000;

export interface Spending {
  agent: string;
  need: GrantNeed;
  taskId: string;
  /** Names this one use, so that a turn that runs again after a crash finds the grant still its own. */
  use: string;
}

/**
 * Spends a grant on one action, once across replicas, or gives the reason why it cannot be. It is the root that is
 * spent, so narrowing a grant twice does not make two.
 */
export async function spendGrant(
  entries: EntryStore,
  verified: VerifiedGrant,
  spending: Spending,
): Promise<Grant | string> {
  const { agent, need, taskId, use } = spending;
  const { claims, root } = verified;
  const reason = shortfall(verified, need, taskId);
  if (reason) return reason;
  const key = digestOf([agent, root.iss, root.jti]);
  const isLive = Date.now() < claims.exp * 1000 + CLOCK_TOLERANCE_MS;
  const isFirst =
    isLive &&
    (await entries.swap(SPACE, key, undefined, use, { expiresAt: Math.ceil(root.exp * 1000) + CLOCK_SKEW_MS }));
  if (!isFirst && (await entries.get(SPACE, key)) !== use) return isLive ? "it was already used" : "it has expired";
  return {
    approver: claims.sub,
    issuer: root.iss,
    actors: actorsOf(claims.act),
    action: need.action,
    object: need.object,
    id: root.jti,
  };
}
