import type { TraceContext } from "../audit/tracing.js";
import type { Caller } from "../identity/contract.js";
import type { Message, Metadata } from "../protocol/types.js";

/** All that a turn's handler is told. It is plain JSON, so any replica can run the turn from a stored copy. */
export interface TurnInput {
  caller: Caller;
  message: Message;
  /** The request's metadata, which is apart from the message's. */
  metadata?: Metadata;
  extensions: readonly string[];
  acceptedOutputModes?: string[];
  trace?: TraceContext;
  /** Sealed: see `TurnSecrets`. */
  secrets?: string;
}

/** What a caller sent in one request. */
export type Said = Pick<TurnInput, "message" | "metadata" | "extensions" | "acceptedOutputModes">;

/** The record that holds the input of a turn that may have to start without its request. */
export const INPUT_RECORD = "input";

export function storedInput(records: ReadonlyMap<string, string>): TurnInput | undefined {
  const json = records.get(INPUT_RECORD);
  return json === undefined ? undefined : JSON.parse(json);
}
