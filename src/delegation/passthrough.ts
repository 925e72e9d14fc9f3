// A caller's token is for the agent that it was sent to. The client refuses to send it on from that caller's turn.

import { AsyncLocalStorage } from "node:async_hooks";
import { A2AError } from "../protocol/errors.js";

/** The Authorization header of the request that began the current turn. */
const received = new AsyncLocalStorage<string | undefined>();

export function whileHolding<Result>(authorization: string | undefined, run: () => Result): Result {
  return received.run(authorization, run);
}

export function refusePassthrough(authorization: string | undefined): void {
  const own = received.getStore();
  if (own === undefined || authorization === undefined || secretOf(own) !== secretOf(authorization)) return;
  throw new A2AError(
    "INVALID_CONFIGURATION",
    "This is the credential that the current request came with, and it is never sent on. " +
      "Use task.call with a peer that exchanges the token, or one that has its own credential.",
  );
}

function secretOf(authorization: string): string {
  return authorization.slice(authorization.lastIndexOf(" ") + 1);
}
