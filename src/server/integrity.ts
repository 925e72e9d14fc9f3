// The server's half of the stream-integrity extension. It wraps a reply, and stores nothing.

import type { EventBatch, EventStream, StreamEvent } from "../engine/event-stream.js";
import type { Caller } from "../identity/contract.js";
import type { AgentExtension } from "../protocol/card-types.js";
import {
  bodyOf,
  hasReceipt,
  INTEGRITY_EXTENSION,
  RECEIPT_KEY,
  RECEIPTED,
  type Receipt,
  SEQUENCE_KEY,
  standingOf,
  unmark,
} from "../protocol/integrity.js";
import { EventDigest, requestDigest } from "../protocol/integrity-digest.js";
import type { OperationName } from "../protocol/operations.js";
import type {
  Metadata,
  SendMessageRequest,
  SendMessageResponse,
  StreamResponse,
  Task,
  TaskRequest,
} from "../protocol/types.js";
import type { ReceiptSigner } from "./integrity-signer.js";

export const integrityExtension: AgentExtension = {
  uri: INTEGRITY_EXTENSION,
  description: "Numbers the events of a stream, and signs a receipt when a turn ends",
};

/** One request whose caller activated the extension. */
export interface Attested {
  /** The name in the agent's card. */
  agent: string;
  caller: Caller;
  operation: OperationName;
  /** As `parseRequest` gave it, and unchanged since. */
  request: unknown;
  /** The value of NONCE_HEADER. */
  nonce: string | undefined;
  /** True for a gateway. */
  relayed?: boolean;
}

/** A unary result with its receipt. That of an operation which has no receipts is given back as it is. */
export async function attestResult(signer: ReceiptSigner, call: Attested, result: unknown): Promise<unknown> {
  if (!RECEIPTED.has(call.operation)) return result;
  const isSend = call.operation === "SendMessage";
  const given = isSend ? (result as SendMessageResponse) : { task: result as Task };
  const event = "task" in given ? { task: { ...given.task } } : { message: { ...given.message } };
  const body = bodyOf(event);
  unmark(body);
  const digest = new EventDigest();
  digest.add(event);
  body.metadata = { ...body.metadata, [RECEIPT_KEY]: await receiptFor(signer, call, event, digest) };
  return isSend ? event : body;
}

export function attestStream(signer: ReceiptSigner, call: Attested, stream: EventStream): EventStream {
  const digest = new EventDigest();
  const attest = async ({ events, final }: EventBatch): Promise<EventBatch> => {
    const marked: StreamEvent[] = [];
    for (const { seq, json } of events) {
      const event = JSON.parse(json) as StreamResponse;
      const body = bodyOf(event);
      const signed = hasReceipt(event, digest.count + 1);
      const isPlain = !signed && body.metadata === undefined;
      // A handler, or a peer behind it, cannot supply the extension's keys.
      unmark(body);
      digest.add(event);
      if (isPlain) {
        marked.push({ seq, json: `${json.slice(0, -2)},"metadata":{"${SEQUENCE_KEY}":${digest.count}}}}` });
        continue;
      }
      const metadata: Metadata = { ...body.metadata, [SEQUENCE_KEY]: digest.count };
      if (signed) metadata[RECEIPT_KEY] = await receiptFor(signer, call, event, digest);
      body.metadata = metadata;
      marked.push({ seq, json: JSON.stringify(event) });
    }
    return { events: marked, final };
  };
  return {
    async next() {
      const batch = await stream.next();
      try {
        return batch && (await attest(batch));
      } catch (error) {
        stream.close();
        throw error;
      }
    },
    close: (reason) => stream.close(reason),
  };
}

function receiptFor(
  signer: ReceiptSigner,
  call: Attested,
  last: StreamResponse,
  digest: EventDigest,
): Promise<Receipt> {
  const { issuer, subject, tenant, client } = call.caller;
  const { task, state } = standingOf(last);
  return signer.sign({
    agent: call.agent,
    caller: { issuer, subject, tenant, client },
    request: requestDigest(call.operation, call.request as SendMessageRequest | TaskRequest),
    nonce: call.nonce,
    task,
    state,
    count: digest.count,
    events: digest.value(),
    relayed: call.relayed || undefined,
  });
}
