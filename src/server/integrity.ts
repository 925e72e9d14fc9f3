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
import type { SendMessageRequest, SendMessageResponse, StreamResponse, Task, TaskRequest } from "../protocol/types.js";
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
  let template: Template | undefined;
  /** For an event that has no metadata. */
  const numbered = (json: string): string => `${json.slice(0, -2)}${SEQUENCE_FIELD}${digest.count}}}}`;

  const attest = async ({ events, final }: EventBatch): Promise<EventBatch> => {
    const marked: StreamEvent[] = [];
    for (const stored of events) {
      const { seq, json } = stored;
      const text = template && textIn(json, template);
      if (text) {
        digest.addLine(text);
        // Of the repeats that leave together, the last has the number that accounts for all.
        marked.push(stored === events.at(-1) ? { seq, json: numbered(json) } : stored);
        continue;
      }
      const event = JSON.parse(json) as StreamResponse;
      const body = bodyOf(event);
      const signed = hasReceipt(event, digest.count + 1);
      const isBare = !signed && body.metadata === undefined;
      // A handler, or a peer behind it, cannot supply the extension's keys.
      unmark(body);
      digest.add(event);
      template = isBare && digest.chunk ? templateOf(json, digest.chunk.artifact.parts[0].text) : undefined;
      if (!isBare) {
        const receipt = signed ? await receiptFor(signer, call, event, digest) : undefined;
        body.metadata = { ...body.metadata, [SEQUENCE_KEY]: digest.count, [RECEIPT_KEY]: receipt };
      }
      marked.push({ seq, json: isBare ? numbered(json) : JSON.stringify(event) });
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

const SEQUENCE_FIELD = `,"metadata":{"${SEQUENCE_KEY}":`;
const TEXT_FIELD = '"parts":[{"text":';
const UNESCAPED_STRING = /^"[^"\\]*"$/;

/** A plain chunk's JSON around its text. An event that fits it is a repeat, and need not be parsed. */
interface Template {
  before: string;
  after: string;
}

function templateOf(json: string, text: string): Template | undefined {
  const spelled = JSON.stringify(text);
  const at = json.indexOf(TEXT_FIELD + spelled) + TEXT_FIELD.length;
  return at < TEXT_FIELD.length ? undefined : { before: json.slice(0, at), after: json.slice(at + spelled.length) };
}

/** The event's text, as JSON, if it fits the template. */
function textIn(json: string, { before, after }: Template): string | undefined {
  if (json.slice(0, before.length) !== before || !json.endsWith(after)) return undefined;
  const text = json.slice(before.length, -after.length);
  return UNESCAPED_STRING.test(text) ? text : undefined;
}
