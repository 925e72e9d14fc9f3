// The WWW-Authenticate values of RFC 6750, RFC 7617 and RFC 9449, and the metadata of RFC 9728 that they name.

import { ALGORITHMS } from "./jwt-check.js";
import { resourceOf } from "./resource.js";
import { type Refusal, TASK_SCOPES, type Verifier } from "./verifier.js";

/** RFC 9728, 3.1: the well-known part goes between the host and the resource's path. */
function metadataUrl(resource: string): string {
  const { origin, pathname } = new URL(resource);
  return `${origin}/.well-known/oauth-protected-resource${pathname === "/" ? "" : pathname}`;
}

function challenge(scheme: string, parameters: Record<string, string | undefined>): string {
  const pairs = Object.entries(parameters).flatMap(([name, value]) =>
    // RFC 6750, 3 allows neither quotes nor backslashes, nor anything outside printable ASCII.
    value === undefined ? [] : `${name}="${value.replace(/[^\x20-\x7e]|["\\]/g, "'")}"`,
  );
  return `${scheme} ${pairs.join(", ")}`;
}

export class Challenges {
  readonly documents = new Map<string, object>();
  readonly #realm: string;
  readonly #schemes: readonly string[];
  readonly #metadata: string | undefined;

  constructor(url: string, scopes: readonly string[], verifiers: readonly Verifier[]) {
    this.#realm = url;
    this.#schemes = [...new Set(verifiers.flatMap(({ challenge }) => challenge ?? []))];
    if (!verifiers.some(({ oauth }) => oauth)) return;
    const servers = [...new Set(verifiers.flatMap(({ oauth }) => oauth?.authorizationServer ?? []))];
    this.#metadata = metadataUrl(resourceOf(url));
    const document = {
      resource: resourceOf(url),
      ...(servers.length > 0 && { authorization_servers: servers }),
      // Others may belong to skills that only the extended card shows. A 403 names the one that is missing.
      scopes_supported: TASK_SCOPES.filter((scope) => scopes.includes(scope)),
      bearer_methods_supported: ["header"],
      dpop_signing_alg_values_supported: ALGORITHMS,
      tls_client_certificate_bound_access_tokens: verifiers.some((verifier) => verifier.wantsClientCertificate),
    };
    this.documents.set(this.#metadata, document);
  }

  /** Only the scheme whose credential was refused names an error: one that was not tried has none (RFC 6750, 3.1). */
  unauthenticated(refused?: { verifier: Verifier; refusal: Refusal }): string[] {
    return this.#schemes.flatMap((scheme) => {
      if (scheme !== "Bearer")
        return challenge(scheme, { realm: this.#realm, charset: scheme === "Basic" ? "UTF-8" : undefined });
      if (refused?.verifier.challenge !== "Bearer") return this.#bearer({});
      const { reason, description } = refused.refusal;
      const bearer = this.#bearer({ error: "invalid_token", error_description: description });
      if (!reason.startsWith("dpop_")) return bearer;
      const algs = ALGORITHMS.join(" ");
      return [challenge("DPoP", { error: "invalid_dpop_proof", error_description: description, algs }), bearer];
    });
  }

  insufficientScope(scopes: readonly string[], usesDpop: boolean): string[] {
    return [this.#bearer({ error: "insufficient_scope", scope: scopes.join(" ") }, usesDpop ? "DPoP" : "Bearer")];
  }

  #bearer(parameters: Record<string, string>, scheme = "Bearer"): string {
    return challenge(scheme, { realm: this.#realm, ...parameters, resource_metadata: this.#metadata });
  }
}
