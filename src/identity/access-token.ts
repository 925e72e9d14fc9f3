// What is the same for every access token, however it is checked: its header, its cache and its binding to a key.

import type { EntryStore } from "../store/entry-contract.js";
import type { Claims } from "./claims.js";
import { type CertificateProxy, certificateReader } from "./client-certificates.js";
import type { Caller, Presented } from "./contract.js";
import { checkProof } from "./dpop.js";
import { type Verified, VerifiedCache } from "./verified-cache.js";
import { credentialIn, type Outcome, Refusal, type Verifier } from "./verifier.js";

export interface BindingOptions {
  /** For certificate-bound tokens behind a proxy. */
  proxy?: CertificateProxy;
  /** Over TLS, clients are invited to show a certificate, in case their token is bound to one. False stops that. */
  askForCertificate?: boolean;
}

export interface TokenCheck {
  /** A quick look, for a token that is not in the cache. It refuses one that is another scheme's. */
  foreign(token: string): Refusal | undefined;
  verify(token: string, request: Presented): Promise<Verified | Refusal>;
}

const MAX_TOKEN_LENGTH = 16_000;
const NO_TOKEN = new Refusal("malformed", `The token is empty, or longer than ${MAX_TOKEN_LENGTH} characters`);

export function tokenVerifier(
  check: TokenCheck,
  options: BindingOptions,
  entries: EntryStore,
): Pick<Verifier, "header" | "challenge" | "wantsClientCertificate" | "verify"> {
  const cache = new VerifiedCache();
  const chainOf = certificateReader(options.proxy);

  /** `token` is given if the request used the DPoP scheme. The binding is checked on every request, cached or not. */
  function bound(caller: Caller, request: Presented, again: boolean, token?: string): Outcome | Promise<Outcome> {
    const { cnf } = caller.claims;
    if (cnf === undefined && token === undefined) return caller;
    const { jkt, "x5t#S256": thumbprint } = (cnf ?? {}) as Claims;
    if (jkt === undefined && token !== undefined) {
      return new Refusal("dpop_unbound", "The token is not bound to a key: send it as Bearer");
    }
    if (jkt === undefined && thumbprint === undefined) {
      return new Refusal("unknown_binding", "The token is bound in a way that this agent cannot check");
    }
    if (thumbprint !== undefined) {
      const shown = chainOf(request)[0]?.fingerprint256.replaceAll(":", "");
      if (!shown || Buffer.from(shown, "hex").toString("base64url") !== thumbprint) {
        return new Refusal("wrong_certificate", "The token is bound to a certificate that the request did not show");
      }
    }
    if (jkt === undefined) return caller;
    if (token === undefined) return new Refusal("dpop_missing", "The token is bound to a key: send it as DPoP");
    return again ? caller : checkProof(request, token, jkt, entries).then((refusal) => refusal ?? caller);
  }

  return {
    header: "authorization",
    challenge: "Bearer",
    wantsClientCertificate: options.askForCertificate ?? true,
    verify(request, again) {
      const authorization = request.header("authorization");
      const asBearer = credentialIn(authorization, "bearer");
      const token = asBearer ?? credentialIn(authorization, "dpop");
      if (token === undefined) return undefined;
      if (token === "" || token.length > MAX_TOKEN_LENGTH) return NO_TOKEN;
      const proved = asBearer === undefined ? token : undefined;
      const cached = cache.get(token);
      if (cached) return bound(cached, request, again, proved);
      return (
        check.foreign(token) ??
        cache
          .check(token, () => check.verify(token, request))
          .then((result) => (result instanceof Refusal ? result : bound(result, request, again, proved)))
      );
    },
  };
}
