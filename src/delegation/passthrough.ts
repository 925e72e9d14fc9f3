// A caller's token is for the agent that it was sent to. The client refuses to send it on from that caller's turn.

import { AsyncLocalStorage } from "node:async_hooks";
import { A2AError } from "../protocol/errors.js";

/** The Authorization header of a request, and the URL that it came to. */
export interface Received {
  readonly authorization: string;
  readonly url: string;
}

const current = new AsyncLocalStorage<Received>();
/** Turns that began before this process first used the client. */
const untracked = new Set<Received>();
let usesClient = false;

/** Tracking slows every promise of a process on Node 20, so one that never calls an agent does not pay for it. */
export function noteClientUse(): void {
  usesClient = true;
}

export function whileHolding<Result>(received: Received | undefined, run: () => Promise<Result>): Promise<Result> {
  if (!received) return run();
  if (usesClient) return current.run(received, run);
  untracked.add(received);
  return run().finally(() => untracked.delete(received));
}

export function refusePassthrough(authorization: string | undefined, url: string): void {
  const own = current.getStore();
  if (authorization === undefined || (!own && untracked.size === 0)) return;
  for (const received of own ? [own] : untracked) {
    if (secretOf(received.authorization) !== secretOf(authorization)) continue;
    if (new URL(received.url).origin === new URL(url).origin && !own) continue;
    throw new A2AError(
      "INVALID_CONFIGURATION",
      "This is the credential that the current request came with, and it is never sent on. " +
        "Use task.call with a peer that exchanges the token, or one that has its own credential.",
    );
  }
}

function secretOf(authorization: string): string {
  return authorization.slice(authorization.lastIndexOf(" ") + 1);
}
