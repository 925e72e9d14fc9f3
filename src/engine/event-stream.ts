export interface StreamEvent {
  /** The event's number in its task's log, sent as the SSE id. A task snapshot has that of the last event in it. */
  readonly seq?: number;
  /** A StreamResponse of A2A 1.0, already serialised. */
  readonly json: string;
}

export interface EventBatch {
  readonly events: readonly StreamEvent[];
  /** The stream ends properly with the last of these events. */
  readonly final: boolean;
}

/** Committed events, pulled at the reader's pace. A reader must reach the end or call `close`. */
export interface EventStream {
  /** Undefined after the final batch or `close`. Rejects with an A2AError when the stream is cut short. */
  next(): Promise<EventBatch | undefined>;
  /** Frees the stream. With `reason`, the reader's `next` rejects with it. */
  close(reason?: Error): void;
}
