import { choosePresenter } from "../client/credentials/choose.js";
import { bearer, type Presenter } from "../client/credentials/credential.js";
import { apiKey, basic } from "../client/credentials/static.js";
import type { AgentCard } from "../protocol/card-types.js";
import type { Session } from "./session.js";

/** Each kind of credential that an agent must refuse, with what the probe needs in order to have one. */
export const BAD_KINDS = {
  missing: "",
  malformed: "",
  forged: "It needs --auth to be a bearer JWT",
  expired: "It needs an expired token: give --expired-auth",
  audience: "It needs a token for another audience: give --wrong-audience-auth",
};

export type BadKind = keyof typeof BAD_KINDS;

type Named = [name: string, presenter: Presenter];

const MADE_UP = "made-up-by-legate-probe";
const UNSIGNED_HEADER = Buffer.from('{"alg":"none"}').toString("base64url");

export async function badCredentials(session: Session, kind: BadKind): Promise<Named[]> {
  if (kind === "missing") return [["no credential", { headers: () => ({}) }]];
  const { card, options } = session.target;
  const valid = session.presenterOf(options.auth);
  // Without the certificate, a refusal would say nothing of the token. With it alone enough, nothing would be refused.
  const certificate = certificateSuffices(card) ? undefined : valid.certificate;
  const named = await (kind === "forged" ? forgeries(session, valid) : presenters(session, kind));
  return named.map(([name, presenter]) => [name, { certificate, headers: (request) => presenter.headers(request) }]);
}

function presenters(session: Session, kind: BadKind): Named[] {
  const { url, card, options } = session.target;
  if (kind !== "malformed") {
    const given = kind === "expired" ? options.expiredAuth : options.wrongAudienceAuth;
    const name = kind === "expired" ? "the expired token" : "the other audience's token";
    return given ? [[name, session.presenterOf(given)]] : [];
  }
  const all = Object.entries({ token: bearer(MADE_UP), "API key": apiKey(MADE_UP), password: basic(MADE_UP, MADE_UP) });
  const schemes = Object.values(card.securitySchemes ?? {});
  const declared = all.filter(([, credential]) => schemes.some((scheme) => credential.satisfies(scheme)));
  return (declared.length > 0 ? declared : all.slice(0, 1)).map(([name, credential]) => [
    `a made-up ${name}`,
    choosePresenter(credential, url, card),
  ]);
}

/** The first identity's own claims, so an agent that takes one of these gives the probe no access that it lacked. */
async function forgeries({ target }: Session, valid: Presenter): Promise<Named[]> {
  const headers = await valid.headers({ method: "POST", url: target.url });
  const [, header, claims, signature] =
    /^Bearer (eyJ[\w-]+)\.([\w-]+)\.([\w-]+)$/.exec(headers.authorization ?? "") ?? [];
  if (!signature) return [];
  const as = (token: string): Presenter => ({ headers: () => ({ ...headers, authorization: `Bearer ${token}` }) });
  return [
    ["a wrong signature", as(`${header}.${claims}.${signature[0] === "A" ? "B" : "A"}${signature.slice(1)}`)],
    ["an unsigned token", as(`${UNSIGNED_HEADER}.${claims}.`)],
  ];
}

function certificateSuffices({ securityRequirements = [], securitySchemes = {} }: AgentCard): boolean {
  return securityRequirements.some(({ schemes }) =>
    Object.keys(schemes).every((name) => "mtlsSecurityScheme" in (securitySchemes[name] ?? {})),
  );
}
