import { badConfiguration } from "../protocol/errors.js";
import type { Auth, AuthContext } from "./contract.js";
import type { Scheme, Verifier } from "./verifier.js";

export interface Opened {
  /** Its name in the card. */
  readonly name: string;
  readonly verifier: Verifier;
}

/** Opens each scheme once, and refuses a set of them that would mix up callers or leak their tokens. */
export async function openSchemes(schemes: Iterable<Scheme>, context: AuthContext): Promise<Map<Scheme, Opened>> {
  const opened = new Map<Scheme, Opened>();
  const names = new Set<string>();
  const authorities = new Map<string, { name: string; authority: unknown }>();
  for (const scheme of new Set(schemes)) {
    let name = scheme.name;
    for (let count = 2; names.has(name); count++) name = `${scheme.name}-${count}`;
    names.add(name);
    const verifier = await scheme.open({ ...context, name });
    opened.set(scheme, { name, verifier });

    for (const [issuer, authority] of verifier.issuers) {
      const earlier = authorities.get(issuer);
      if (earlier && earlier.authority !== authority) {
        throw badConfiguration(
          `The schemes "${earlier.name}" and "${name}" both call their issuer "${issuer}", so their callers could ` +
            "own each other's tasks. Give each a stableName of its own.",
        );
      }
      authorities.set(issuer, { name, authority });
    }
  }
  if ([...opened.values()].filter(({ verifier }) => verifier.receivesOpaqueTokens).length > 1) {
    throw badConfiguration(
      "An agent can have one introspection() scheme: an opaque token does not name its issuer, so with two, one " +
        "issuer would be sent the other's tokens. Use jwt() for the other issuers.",
    );
  }
  return opened;
}

/** Without the alternatives that no request can meet, since they need two credentials in one header. */
export function satisfiable(
  alternatives: Auth["alternatives"],
  opened: ReadonlyMap<Scheme, Opened>,
): Auth["alternatives"] {
  const possible = alternatives.filter((schemes) => {
    const headers = schemes.flatMap((scheme) => opened.get(scheme)?.verifier.header ?? []);
    return new Set(headers).size === headers.length;
  });
  if (possible.length > 0) return possible;
  const names = alternatives[0]?.map((scheme) => `"${opened.get(scheme)?.name}"`).join(" and ");
  throw badConfiguration(
    `No request can satisfy ${names} together, because they use the same header. Combine them with anyOf(). ` +
      "A skill that repeats one of the agent's schemes must use the same object.",
  );
}
