import { hasCode } from "../protocol/errors.js";
import { parseResult, type StreamingOperation } from "../protocol/operations.js";
import type { StreamResponse } from "../protocol/types.js";
import type { AnswerCheck } from "./answer-check.js";
import type { CredentialAttempt } from "./attempt.js";
import type { Evidence } from "./receipt.js";
import type { IncomingStream } from "./transports/transport.js";

export interface CheckedEvent {
  readonly event: StreamResponse;
  /** The SSE id. */
  readonly id?: string | undefined;
  readonly evidence?: Evidence | undefined;
}

/** A transport's stream, with each event validated and, if the agent signs, counted against its receipt. */
export class CheckedStream {
  readonly #operation: StreamingOperation;
  readonly #source: IncomingStream;
  readonly #attempt: CredentialAttempt;
  readonly #check: AnswerCheck | undefined;
  #begun = false;

  constructor(
    operation: StreamingOperation,
    source: IncomingStream,
    attempt: CredentialAttempt,
    check: AnswerCheck | undefined,
  ) {
    this.#operation = operation;
    this.#source = source;
    this.#attempt = attempt;
    this.#check = check;
  }

  async next(): Promise<CheckedEvent[] | undefined> {
    try {
      const incoming = await this.#source.next();
      if (!incoming) return undefined;
      this.#begun = true;
      const events: CheckedEvent[] = [];
      for (const { value, id } of incoming) {
        const event = parseResult(this.#operation, value);
        const verifying = this.#check?.accept(event);
        events.push({ event, id, evidence: verifying && (await verifying) });
      }
      return events;
    } catch (error) {
      this.close();
      // The credential ran out while the stream was open, so the next request must show a fresh one.
      if (this.#begun && hasCode(error, "UNAUTHENTICATED")) this.#attempt.renew(error);
      throw error;
    }
  }

  close(): void {
    this.#source.close();
  }
}
