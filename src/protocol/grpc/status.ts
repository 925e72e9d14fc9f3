// An A2AError to and from a gRPC status with its details (specification 10.6).

import { createRegistry, fromBinary } from "@bufbuild/protobuf";
import type { Any } from "@bufbuild/protobuf/wkt";
import { type A2AError, type ErrorFields, RPC_STATUS } from "../errors.js";
import { errorDetails, fromWireError, mappingOf } from "../wire-errors.js";
import { decodeMessage, encodeMessage } from "./codec.js";
import { RPC } from "./messages.js";
import { compile } from "./schema.js";

export const DETAILS_TRAILER = "grpc-status-details-bin";

/** Clients drop a response whose trailers pass 8 KiB, and the message is in them twice, escaped. */
const MAX_MESSAGE = 500;
const MAX_DETAILS_BYTES = 2048;

const message = compile(RPC);
const STATUS = message("Status");
const KNOWN = createRegistry(message("ErrorInfo"), message("BadRequest"), message("RetryInfo"));

export function toStatus(error: A2AError): { code: number; text: string; details: Buffer } {
  const code = RPC_STATUS[mappingOf(error).status];
  // Through UTF-8, since the library cannot escape a lone surrogate.
  const text = Buffer.from(error.message).toString("utf8", 0, MAX_MESSAGE);
  const encode = (details: object[]): Buffer =>
    encodeMessage(STATUS, JSON.stringify({ code, message: text, details }), KNOWN);
  const all = errorDetails(error);
  const whole = encode(all);
  return { code, text, details: whole.length > MAX_DETAILS_BYTES ? encode([{ ...all[0], metadata: {} }]) : whole };
}

export function fromStatus(code: number, text: string, details: Buffer | undefined, fields: ErrorFields): A2AError {
  const status = Object.entries(RPC_STATUS).find(([, number]) => number === code)?.[0];
  return fromWireError({ status, message: text, details: details && readDetails(details) }, 200, fields);
}

function readDetails(bytes: Buffer): unknown[] {
  try {
    const { details } = fromBinary(STATUS, bytes) as unknown as { details: Any[] };
    return details.flatMap(({ typeUrl, value }) => {
      const type = KNOWN.getMessage(typeUrl.slice(typeUrl.lastIndexOf("/") + 1));
      return type ? { "@type": typeUrl, ...(decodeMessage(type, value, 2) as object) } : [];
    });
  } catch {
    // The status code still says what kind of error it was.
    return [];
  }
}
