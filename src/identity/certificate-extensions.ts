// Node verifies a certificate's signature, but shows few of its extensions. This reads the ones that restrict it.

import type { X509Certificate } from "node:crypto";

interface Element {
  tag: number;
  content: Buffer;
}

const BOOLEAN = 0x01;
const INTEGER = 0x02;
const EXTENSIONS = 0xa3;

// Object identifiers under 2.5.29, as DER in hex.
const KEY_USAGE = "551d0f";
const ALT_NAME = "551d11";
const BASIC_CONSTRAINTS = "551d13";
const NAME_CONSTRAINTS = "551d1e";
const EXTENDED_KEY_USAGE = "551d25";

const UNDERSTOOD = [KEY_USAGE, ALT_NAME, BASIC_CONSTRAINTS, EXTENDED_KEY_USAGE];

export interface Restrictions {
  /** How many authorities may stand between this certificate and a leaf. */
  maxPathLength: number;
  maySign: boolean;
  /** It has name constraints, or a critical extension that we do not enforce (RFC 5280, 4.2). */
  unenforceable: boolean;
}

export function restrictionsOf(certificate: X509Certificate): Restrictions {
  const [signed] = inside(certificate.raw);
  const field = elements(signed?.content).find(({ tag }) => tag === EXTENSIONS);
  const restrictions = { maxPathLength: Infinity, maySign: true, unenforceable: false };
  for (const extension of inside(field?.content)) {
    const parts = elements(extension.content);
    const id = parts[0]?.content.toString("hex") ?? "";
    const critical = parts[1]?.tag === BOOLEAN && parts[1].content[0] !== 0;
    const value = parts.at(-1)?.content;
    if (id === NAME_CONSTRAINTS || (critical && !UNDERSTOOD.includes(id))) restrictions.unenforceable = true;
    // A bit string's first byte counts its unused bits, and digitalSignature is the first bit after it.
    if (id === KEY_USAGE) restrictions.maySign = (elements(value)[0]?.content[1] ?? 0) >= 0x80;
    if (id === BASIC_CONSTRAINTS) {
      restrictions.maxPathLength =
        inside(value)
          .find(({ tag }) => tag === INTEGER)
          ?.content.at(-1) ?? Infinity;
    }
  }
  return restrictions;
}

/** The members of the sequence that `der` holds. */
function inside(der: Buffer | undefined): Element[] {
  return elements(elements(der)[0]?.content);
}

/** Throws on a length that DER does not allow. */
function elements(der: Buffer = Buffer.alloc(0)): Element[] {
  const found: Element[] = [];
  for (let at = 0; at < der.length; ) {
    const first = der.readUInt8(at + 1);
    const lengthBytes = first < 0x80 ? 0 : first - 0x80;
    const start = at + 2 + lengthBytes;
    const end = start + (first < 0x80 ? first : der.readUIntBE(at + 2, lengthBytes));
    found.push({ tag: der.readUInt8(at), content: der.subarray(start, end) });
    at = end;
  }
  return found;
}
