// Certificates made with the openssl command, for the benchmark and the tests.

import { execFileSync } from "node:child_process";
import { generateKeyPairSync, type KeyObject, randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

export interface Issued {
  /** PEM: the certificate, then the authorities above it, without the root. */
  cert: string;
  key: string;
  certPath: string;
  keyPath: string;
  isRoot: boolean;
}

export interface CertificateRequest {
  /** As in "/O=Acme/CN=alice". */
  subject: string;
  /** It signs itself when there is none. */
  by?: Issued;
  days?: number;
  /** In openssl's words, as in `{ subjectAltName: "IP:127.0.0.1" }`. */
  extensions?: Record<string, string>;
  /** A new P-256 key by default. */
  privateKey?: KeyObject;
  /** How it is signed, in openssl's words, as in `["-sha384"]`. */
  signing?: string[];
}

export const AUTHORITY = { basicConstraints: "critical,CA:TRUE", keyUsage: "critical,keyCertSign" };
export const LOOPBACK = { subjectAltName: "IP:127.0.0.1" };

export function issueCertificate(folder: string, request: CertificateRequest): Issued {
  const { subject, by, days = 2, extensions, signing = [] } = request;
  const [certPath = "", keyPath = ""] = ["crt", "key"].map((kind) => join(folder, `${randomUUID()}.${kind}`));
  const privateKey = request.privateKey ?? generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey;
  const key = privateKey.export({ type: "pkcs8", format: "pem" }).toString();
  writeFileSync(keyPath, key);
  const added = Object.entries({ basicConstraints: "CA:FALSE", ...extensions });
  const args = [
    ...["req", "-new", "-x509", "-config", "/dev/null", "-key", keyPath, "-subj", subject, "-days", String(days)],
    ...(by ? ["-CA", by.certPath, "-CAkey", by.keyPath] : []),
    ...signing,
    ...added.flatMap(([name, value]) => ["-addext", `${name}=${value}`]),
  ];
  const cert = execFileSync("openssl", args, { encoding: "utf8", stdio: "pipe" }) + (by && !by.isRoot ? by.cert : "");
  writeFileSync(certPath, cert);
  return { cert, key, certPath, keyPath, isRoot: !by };
}
