import type { X509Certificate } from "node:crypto";
import { type Admission, admittedCaller, NOT_ADMITTED, type Verdict } from "../admission.js";
import { authOf } from "../auth.js";
import { certificateVerifier } from "../certificate-verifier.js";
import type { CertificateProxy } from "../client-certificates.js";
import type { Auth } from "../contract.js";
import { openBundle, parseAuthorities } from "../trust-bundle.js";
import { issuerName, type SchemeOptions } from "../verifier.js";

export interface MutualTlsOptions extends SchemeOptions {
  /** The path of a PEM file of the authorities that issue client certificates. */
  ca: string;
  /** Asked once for each valid certificate. Undefined refuses it. By default, all are admitted. */
  admit?(certificate: X509Certificate): Verdict<Admission & { subject?: string }>;
  proxy?: CertificateProxy;
}

/** Client certificates from authorities that you name. */
export function mutualTls(options: MutualTlsOptions): Auth {
  // Named for the authority, so that one authority in the file cannot issue another's callers.
  const issuerOf = (anchor: X509Certificate): string => issuerName(options.stableName, `x509:${nameOf(anchor)}`);
  return authOf({
    name: options.name ?? "mtls",
    async open({ name, log }) {
      const bundle = await openBundle(options.ca, parseAuthorities, log);
      return {
        ...certificateVerifier({
          proxy: options.proxy,
          bundleFor: () => bundle,
          async callerOf(leaf, { anchor, expiresAt }) {
            const admission = options.admit ? await options.admit(leaf) : {};
            // Some authorities give every workload one distinguished name, and tell them apart by the other names.
            const subject = admission?.subject ?? [nameOf(leaf), leaf.subjectAltName].filter(Boolean).join("; ");
            if (!admission || !subject) return NOT_ADMITTED;
            const claims = { serialNumber: leaf.serialNumber, fingerprint256: leaf.fingerprint256 };
            return admittedCaller(admission, { issuer: issuerOf(anchor), subject, schemes: [name], expiresAt, claims });
          },
        }),
        declaration: { mtlsSecurityScheme: {} },
        issuers: new Map((await bundle.get()).map((anchor) => [issuerOf(anchor), options.ca])),
      };
    },
  });
}

/** Node escapes commas and semicolons inside a value, so two names never read the same. */
function nameOf(certificate: X509Certificate): string {
  return (certificate.subject ?? "").replaceAll("\n", ", ");
}
