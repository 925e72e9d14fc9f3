import { type DescMessage, fromBinary, fromJson, type Registry, toBinary, toJson } from "@bufbuild/protobuf";

/** In JSON text, an escaped backslash or a lone surrogate: `JSON.stringify` leaves pairs as they are. */
const ESCAPE = /\\(?:\\|ud[89a-f]..)/g;

/** From the text of ProtoJSON. A protobuf string is UTF-8, so a lone surrogate becomes U+FFFD. */
export function encodeMessage(type: DescMessage, json: string, registry?: Registry): Buffer {
  const text = json.includes("\\ud") ? json.replace(ESCAPE, (found) => (found === "\\\\" ? found : "\ufffd")) : json;
  const options = { ignoreUnknownFields: true, recursionLimit: Number.POSITIVE_INFINITY, registry };
  const { buffer, byteOffset, length } = toBinary(type, fromJson(type, JSON.parse(text), options));
  return Buffer.from(buffer, byteOffset, length);
}

/** To ProtoJSON. A level of JSON is two of protobuf: a Value, and the Struct or list in it. */
export function decodeMessage(type: DescMessage, bytes: Uint8Array, maxNesting: number): unknown {
  const message = fromBinary(type, bytes, { readUnknownFields: false, recursionLimit: 2 * maxNesting });
  return toJson(type, message);
}
