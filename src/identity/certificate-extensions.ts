// Node verifies a certificate's signature, but shows neither its algorithm nor the extensions that restrict it.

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

// The first bits of the key usage.
const DIGITAL_SIGNATURE = 0x80;
const KEY_CERT_SIGN = 0x04;

/** How the identifiers of sound signature algorithms begin, as DER in hex. None uses MD5 or SHA-1. */
const SOUND_SIGNATURES = [
  /^06092a864886f70d01010[b-e]/, // RSA with SHA-2
  /^06092a864886f70d01010a30..a0..30..06096086480165030402/, // RSA-PSS with SHA-2 or SHA-3. Its default is SHA-1.
  /^06082a8648ce3d0403/, // ECDSA with SHA-2
  /^06032b657[01]/, // Ed25519 and Ed448
  /^06096086480165030403/, // NIST's later ones, such as ML-DSA
];

export interface Restrictions {
  /** How many authorities may stand between this certificate and a leaf. */
  maxPathLength: number;
  maySign: boolean;
  /** It has either mark of an authority. Node's `ca` is true only if the two agree. */
  mayIssue: boolean;
  soundlySigned: boolean;
  /** It has name constraints, or a critical extension that we do not enforce (RFC 5280, 4.2). */
  unenforceable: boolean;
}

export function restrictionsOf(certificate: X509Certificate): Restrictions {
  const [signed, algorithm] = inside(certificate.raw);
  const field = elements(signed?.content).find(({ tag }) => tag === EXTENSIONS);
  const soundlySigned = SOUND_SIGNATURES.some((sound) => sound.test(algorithm?.content.toString("hex") ?? ""));
  const restrictions = { maxPathLength: Infinity, maySign: true, mayIssue: false, soundlySigned, unenforceable: false };
  for (const extension of inside(field?.content)) {
    const parts = elements(extension.content);
    const id = parts[0]?.content.toString("hex") ?? "";
    const critical = isTrue(parts[1]);
    const value = parts.at(-1)?.content;
    if (id === NAME_CONSTRAINTS || (critical && !UNDERSTOOD.includes(id))) restrictions.unenforceable = true;
    if (id === KEY_USAGE) {
      // A bit string's first byte counts its unused bits.
      const usage = elements(value)[0]?.content[1] ?? 0;
      restrictions.maySign = (usage & DIGITAL_SIGNATURE) !== 0;
      restrictions.mayIssue ||= (usage & KEY_CERT_SIGN) !== 0;
    }
    if (id === BASIC_CONSTRAINTS) {
      const constraints = inside(value);
      restrictions.mayIssue ||= isTrue(constraints[0]);
      restrictions.maxPathLength = constraints.find(({ tag }) => tag === INTEGER)?.content.at(-1) ?? Infinity;
    }
  }
  return restrictions;
}

function isTrue(element: Element | undefined): boolean {
  return element?.tag === BOOLEAN && element.content[0] !== 0;
}

/** The members of the sequence that `der` holds. */
function inside(der: Buffer | undefined): Element[] {
  return elements(elements(der)[0]?.content);
}

/** Throws on a length that DER does not allow. */
function elements(der: Buffer = Buffer.alloc(0)): Element[] {
  const found: Element[] = [];
  for (let at = 0; at < der.length;) {
    const first = der.readUInt8(at + 1);
    const lengthBytes = first < 0x80 ? 0 : first - 0x80;
    const start = at + 2 + lengthBytes;
    const end = start + (first < 0x80 ? first : der.readUIntBE(at + 2, lengthBytes));
    found.push({ tag: der.readUInt8(at), content: der.subarray(start, end) });
    at = end;
  }
  return found;
}
