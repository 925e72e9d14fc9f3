// The handshake proves that the client holds the leaf's key. Who issued the leaf is checked here, per scheme, so that
// one listener serves several trust bundles, each can reload, and a proxy's header is judged by the same rules.

import type { X509Certificate } from "node:crypto";
import { restrictionsOf } from "./certificate-extensions.js";
import type { Chain } from "./client-certificates.js";
import { Refusal } from "./verifier.js";

const MAX_CHAIN = 6;
const MIN_RSA_BITS = 2048;
const CLIENT_PURPOSES = ["1.3.6.1.5.5.7.3.2", "2.5.29.37.0"];

export const UNTRUSTED = new Refusal(
  "untrusted_certificate",
  "The client certificate is not from an authority that this agent trusts",
  true,
);

export interface CertificatePath {
  anchor: X509Certificate;
  /** When the first certificate on the path runs out. */
  expiresAt: number;
}

/** RFC 5280, 6, for a chain that is in order. What cannot be enforced is refused. */
export function validatePath(chain: Chain, anchors: Chain): CertificatePath | Refusal {
  let refusal = UNTRUSTED;
  const path: X509Certificate[] = [];
  for (const certificate of chain.slice(0, MAX_CHAIN)) {
    const below = path.at(-1);
    if (below && !issued(certificate, below)) break;
    path.push(certificate);
    for (const anchor of anchors.filter((candidate) => issued(candidate, certificate))) {
      const whole = [...path, anchor];
      const fault = whole.map(faultAt).find(Boolean);
      if (!fault) return { anchor, expiresAt: Math.min(...whole.map(({ validTo }) => Date.parse(validTo))) };
      refusal = fault;
    }
  }
  return refusal;
}

function issued(authority: X509Certificate, certificate: X509Certificate): boolean {
  return authority.ca && certificate.checkIssued(authority) && certificate.verify(authority.publicKey);
}

/** `depth` is 0 for the leaf, and `path` ends in the anchor. */
function faultAt(certificate: X509Certificate, depth: number, path: Chain): Refusal | undefined {
  const which = depth === 0 ? "The client certificate" : "An authority above the client certificate";
  const unfit = (why: string): Refusal => new Refusal("bad_certificate", `${which} ${why}`);
  const now = Date.now();
  if (!(now < Date.parse(certificate.validTo))) return new Refusal("expired", `${which} has expired`);
  if (!(now >= Date.parse(certificate.validFrom))) return new Refusal("not_yet_valid", `${which} is not valid yet`);
  // Node's `keyUsage` is the extended key usage.
  const purposes: readonly string[] = certificate.keyUsage ?? CLIENT_PURPOSES;
  if (!purposes.some((purpose) => CLIENT_PURPOSES.includes(purpose))) return unfit("is not for client authentication");
  try {
    const { maxPathLength, maySign, mayIssue, soundlySigned, unenforceable } = restrictionsOf(certificate);
    // An anchor is trusted for being in the bundle, so its own signature does not matter.
    if (!soundlySigned && depth < path.length - 1) return unfit("is signed with a weak algorithm, such as SHA-1");
    const { modulusLength = Infinity } = certificate.publicKey.asymmetricKeyDetails ?? {};
    if (modulusLength < MIN_RSA_BITS) return unfit(`has a key of fewer than ${MIN_RSA_BITS} bits`);
    if (unenforceable) return unfit("has name constraints or a critical extension, which this agent cannot enforce");
    if (depth === 0) return mayIssue || !maySign ? unfit("is an authority's, or may not sign") : undefined;
    return depth - 1 > maxPathLength ? unfit("may not have so many authorities beneath it") : undefined;
  } catch {
    return unfit("is malformed");
  }
}
