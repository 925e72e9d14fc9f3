import type { EventBatch, EventStream } from "../engine/event-stream.js";
import { A2AError } from "../protocol/errors.js";
import type { Admitted } from "./admitted.js";
import { safeError } from "./safe-error.js";

/** How often an open stream's credential is checked for revocation. */
const RECHECK_MS = 15_000;

/** A stream that lives no longer than its credential, and whose errors are safe to show. */
export class GuardedStream implements EventStream {
  readonly #inner: EventStream;
  readonly #admitted: Admitted;
  #onClose: (() => void) | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(inner: EventStream, admitted: Admitted, onClose: () => void) {
    this.#inner = inner;
    this.#admitted = admitted;
    this.#onClose = onClose;
    this.#schedule();
  }

  async next(): Promise<EventBatch | undefined> {
    try {
      const batch = await this.#inner.next();
      if (!batch || batch.final) this.close();
      return batch;
    } catch (error) {
      this.close();
      throw safeError(error, this.#admitted.agent.hosting.log);
    }
  }

  close(reason?: Error): void {
    clearTimeout(this.#timer);
    this.#inner.close(reason);
    this.#onClose?.();
    this.#onClose = undefined;
  }

  #schedule(): void {
    const left = (this.#admitted.caller.expiresAt ?? Number.POSITIVE_INFINITY) - Date.now();
    this.#timer = setTimeout(GuardedStream.#recheck, Math.max(0, Math.min(left, RECHECK_MS)), this).unref();
  }

  static async #recheck(stream: GuardedStream): Promise<void> {
    const { agent, caller, hop } = stream.#admitted;
    const expired = caller.expiresAt !== undefined && caller.expiresAt <= Date.now();
    if (expired || !(await agent.hosting.authenticator.stillValid(caller, hop.exchange).catch(() => false))) {
      stream.close(
        new A2AError("UNAUTHENTICATED", "The credential is no longer valid. Subscribe again with a new one."),
      );
    } else if (stream.#onClose) {
      stream.#schedule();
    }
  }
}
