import type { X509Certificate } from "node:crypto";
import { badConfiguration } from "../../protocol/errors.js";
import { type TokenCheck, tokenVerifier } from "../access-token.js";
import { admittedCaller, NOT_ADMITTED, type Verdict } from "../admission.js";
import { authOf } from "../auth.js";
import { certificateVerifier } from "../certificate-verifier.js";
import type { CertificateProxy } from "../client-certificates.js";
import type { Auth, Caller } from "../contract.js";
import { mayName } from "../declare-issuer.js";
import { ALGORITHMS, checkAudience, checkJwt, unverifiedClaims } from "../jwt-check.js";
import type { Refreshed } from "../refreshed.js";
import { openBundle, parseAuthorities, parseSvidKeys } from "../trust-bundle.js";
import { Refusal, type SchemeContext, type SchemeOptions, type Verifier } from "../verifier.js";

export interface SpiffeOptions extends Pick<SchemeOptions, "name"> {
  /** The path of each trust domain's bundle, as in `{ "example.org": "/run/spiffe/bundle.pem" }`. */
  bundles: Readonly<Record<string, string>>;
  /** Asked once for each valid SVID. Undefined refuses it. By default, every workload of the domains is admitted. */
  admit?(spiffeId: string): Verdict;
}

/** The SPIFFE ID standard, 2. A workload's id has a path, with no empty or dot segment. */
const SPIFFE_ID = /^spiffe:\/\/([a-z\d._-]+)(?:\/(?!\.\.?(?:\/|$))[\w.-]+)+$/;

const NOT_AN_SVID = new Refusal("wrong_issuer", "The token is not from a trust domain that this agent trusts", true);

function domainOf(id: unknown): string {
  return (typeof id === "string" && SPIFFE_ID.exec(id)?.[1]) || "";
}

/** An SVID has exactly one URI among its names. Node escapes a comma inside a name, so splitting is safe. */
function idIn({ subjectAltName = "" }: X509Certificate): string {
  const uris = subjectAltName.split(", ").filter((name) => name.startsWith("URI:"));
  return uris.length === 1 ? (uris[0] as string).slice("URI:".length) : "";
}

/** One trust domain's bundle never vouches for another's workloads. */
class TrustDomains<T> {
  private constructor(
    private readonly options: SpiffeOptions,
    private readonly scheme: string,
    private readonly bundles: ReadonlyMap<string, Refreshed<T>>,
  ) {}

  static async open<T>(
    options: SpiffeOptions,
    parse: (text: string) => T,
    { name, log }: SchemeContext,
  ): Promise<TrustDomains<T>> {
    const paths = Object.entries(options.bundles ?? {});
    if (paths.length === 0 || paths.some(([domain]) => domainOf(`spiffe://${domain}/x`) !== domain)) {
      throw badConfiguration('bundles must map trust domains to files, as in { "example.org": "bundle.pem" }.');
    }
    const bundles = new Map<string, Refreshed<T>>();
    for (const [domain, path] of paths) bundles.set(domain, await openBundle(path, parse, log));
    return new TrustDomains(options, name, bundles);
  }

  /** A workload is one caller, whichever kind of SVID it shows. */
  get issuers(): Verifier["issuers"] {
    return new Map([...this.bundles.keys()].map((domain) => [`spiffe://${domain}`, "spiffe"]));
  }

  bundleOf(id: unknown): Refreshed<T> | undefined {
    return this.bundles.get(domainOf(id));
  }

  async callerOf(id: string, known: Pick<Caller, "expiresAt" | "claims">): Promise<Caller | Refusal> {
    const admission = this.options.admit ? await this.options.admit(id) : {};
    if (!admission) return NOT_ADMITTED;
    return admittedCaller(admission, {
      ...known,
      issuer: `spiffe://${domainOf(id)}`,
      subject: id,
      schemes: [this.scheme],
    });
  }
}

/** X.509-SVIDs, as client certificates. */
export function spiffeX509(options: SpiffeOptions & { proxy?: CertificateProxy }): Auth {
  return authOf({
    name: options.name ?? "spiffeX509",
    async open(context) {
      const domains = await TrustDomains.open(options, parseAuthorities, context);
      return {
        ...certificateVerifier({
          proxy: options.proxy,
          bundleFor: (leaf) => domains.bundleOf(idIn(leaf)),
          callerOf: (leaf, { expiresAt }) => domains.callerOf(idIn(leaf), { expiresAt, claims: {} }),
        }),
        declaration: { mtlsSecurityScheme: { description: "A SPIFFE X.509-SVID" } },
        issuers: domains.issuers,
      };
    },
  });
}

/** JWT-SVIDs, as bearer tokens. One names a workload and no more: any `act` or `scope` in it counts for nothing. */
export function spiffeJwt(options: SpiffeOptions & { audience: string | readonly string[] }): Auth {
  const { audience } = options;
  checkAudience(audience, "spiffeJwt()");
  const rules = { audience, algorithms: ALGORITHMS.filter((name) => !name.startsWith("Ed")), types: ["jwt", "jose"] };
  return authOf({
    name: options.name ?? "spiffeJwt",
    async open(context) {
      const domains = await TrustDomains.open(options, parseSvidKeys, context);
      const check: TokenCheck = {
        foreign: (token) => (domains.bundleOf(unverifiedClaims(token)?.sub) ? undefined : NOT_AN_SVID),
        async verify(token) {
          const bundle = domains.bundleOf(unverifiedClaims(token)?.sub);
          const checked = bundle ? await checkJwt(token, bundle, rules) : NOT_AN_SVID;
          if (checked instanceof Refusal) return checked;
          const {
            claims: { act: _act, ...claims },
            expiresAt,
            holds,
          } = checked;
          const caller = await domains.callerOf(claims.sub as string, { expiresAt, claims });
          return caller instanceof Refusal ? caller : { caller, holds };
        },
      };
      const named = [audience].flat().filter((one) => mayName(one, context.url));
      const description = `A SPIFFE JWT-SVID${named.length > 0 ? ` for the audience ${named.join(" or ")}` : ""}`;
      return {
        ...tokenVerifier(check, { askForCertificate: false }, context.store.entries),
        declaration: { httpAuthSecurityScheme: { scheme: "Bearer", bearerFormat: "JWT-SVID", description } },
        issuers: domains.issuers,
      };
    },
  });
}
