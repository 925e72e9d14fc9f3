import type { AgentCard, SecurityRequirement } from "../../protocol/card-types.js";
import type { Credential, CredentialHeaders, Presenter } from "./credential.js";

type CardSecurity = Pick<AgentCard, "securitySchemes" | "securityRequirements"> & Partial<Pick<AgentCard, "skills">>;

const MUTUAL_TLS = { mtlsSecurityScheme: {} };

/**
 * Picks the first of the card's alternatives that `auth` can satisfy, and adds what its skills ask for besides.
 * With no card, or none that fits, the first credential is presented in its usual way and the agent decides.
 */
export function choosePresenter(
  auth: Credential | readonly Credential[] | undefined,
  url: string,
  card?: CardSecurity,
): Presenter {
  const credentials = auth === undefined ? [] : [auth].flat();
  const chosen = new Map<Credential, Presenter>();
  const names: string[] = [];
  const present = (credential: Credential | undefined): void => {
    if (credential && !chosen.has(credential)) chosen.set(credential, credential.presenter({ url, scopes: [] }));
  };
  const meet = ({ schemes }: SecurityRequirement): boolean => {
    const picks = [];
    for (const [name, { list }] of Object.entries(schemes)) {
      const scheme = card?.securitySchemes && Object.hasOwn(card.securitySchemes, name) && card.securitySchemes[name];
      const credential = scheme && credentials.find((candidate) => candidate.satisfies(scheme));
      if (!credential) return false;
      picks.push({ name, credential, target: { url, scheme, scopes: list } });
    }
    for (const { name, credential, target } of picks) {
      if (chosen.has(credential)) continue;
      chosen.set(credential, credential.presenter(target));
      names.push(name.slice(0, 100));
    }
    return picks.length > 0;
  };

  if (!card?.securityRequirements?.some(meet)) present(credentials[0]);
  for (const skill of card?.skills ?? []) skill.securityRequirements?.some(meet);
  // A token may be bound to the certificate, and a proxy may ask for it, though the card names neither.
  present(credentials.find((credential) => credential.satisfies(MUTUAL_TLS)));
  return combine([...chosen.values()], names.join("+") || undefined);
}

/** Where two credentials want one header, the earlier has it. */
function combine(presenters: readonly Presenter[], schemes: string | undefined): Presenter {
  const only = presenters.length === 1 ? presenters[0] : undefined;
  const merge = (all: CredentialHeaders[]): CredentialHeaders => Object.assign({}, ...all.reverse());
  return {
    schemes,
    certificate: presenters.find(({ certificate }) => certificate)?.certificate,
    headers(request) {
      if (only) return only.headers(request);
      const all = presenters.map((presenter) => presenter.headers(request));
      return all.some((one) => one instanceof Promise)
        ? Promise.all(all).then(merge)
        : merge(all as CredentialHeaders[]);
    },
    refused: (sent, responseHeader) =>
      presenters.map((presenter) => presenter.refused?.(sent, responseHeader)).includes(true),
  };
}
