import type { X509Certificate } from "node:crypto";
import { type CertificatePath, UNTRUSTED, validatePath } from "./certificate-path.js";
import { type CertificateProxy, type Chain, certificateReader } from "./client-certificates.js";
import type { Caller } from "./contract.js";
import type { Refreshed } from "./refreshed.js";
import { type Verified, VerifiedCache } from "./verified-cache.js";
import { Refusal, type Verifier } from "./verifier.js";

export interface CertificateRules {
  proxy: CertificateProxy | undefined;
  /** The authorities that may vouch for this leaf, which is not yet verified. */
  bundleFor(leaf: X509Certificate): Refreshed<Chain> | undefined;
  callerOf(leaf: X509Certificate, path: CertificatePath): Promise<Caller | Refusal>;
}

/** What mutual TLS and X.509-SVIDs have in common. */
export function certificateVerifier(rules: CertificateRules): Pick<Verifier, "wantsClientCertificate" | "verify"> {
  const chainOf = certificateReader(rules.proxy);
  const cache = new VerifiedCache();

  async function check(leaf: X509Certificate, chain: Chain, bundle: Refreshed<Chain>): Promise<Verified | Refusal> {
    const anchors = await bundle.get();
    const path = validatePath(chain, anchors);
    if (path instanceof Refusal) return path;
    const caller = await rules.callerOf(leaf, path);
    if (caller instanceof Refusal) return caller;
    return { caller, holds: () => Date.now() < path.expiresAt && bundle.peek() === anchors };
  }

  return {
    wantsClientCertificate: true,
    verify(request) {
      const chain = chainOf(request);
      const [leaf] = chain;
      if (!leaf) return undefined;
      const cached = cache.get(leaf.fingerprint256);
      if (cached) return cached;
      const bundle = rules.bundleFor(leaf);
      return bundle ? cache.check(leaf.fingerprint256, () => check(leaf, chain, bundle)) : UNTRUSTED;
    },
  };
}
