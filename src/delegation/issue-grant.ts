import { type KeyObject, randomUUID } from "node:crypto";
import { type JWTHeaderParameters, SignJWT } from "jose";
import { dataDirectory } from "../identity/data-directory.js";
import { algorithmFor, unverifiedClaims } from "../identity/jwt-check.js";
import { keysInUse } from "../identity/key-generations.js";
import { localKeys } from "../identity/local-keys.js";
import { LOCAL_ISSUER } from "../identity/schemes/local-issuer.js";
import { digestOf } from "../protocol/digest.js";
import { badConfiguration, describeViolations } from "../protocol/errors.js";
import { toViolations } from "../protocol/proto-json.js";
import { DETAIL_TYPE, GRANT_TYPE, type GrantClaims, grantClaimsSchema, widening } from "./grant.js";

const DEFAULT_LIFETIME_MS = 5 * 60_000;

export interface GrantSigner {
  issuer: string;
  privateKey: KeyObject;
  kid?: string;
}

export interface GrantTerms {
  /** The person who approves. */
  approver: string;
  /** The caller that may present it. */
  presenter: string;
  /** The agent that acts, and each agent that the grant passes through on its way there. */
  audience: string | readonly string[];
  action: string | readonly string[];
  object: string;
  /** Binds it to these arguments, as JSON. */
  arguments?: unknown;
  taskId?: string;
  tenant?: string;
  /** Five minutes by default. */
  lifetimeMs?: number;
}

export type NarrowTerms = Pick<GrantTerms, "presenter"> & Partial<Omit<GrantTerms, "approver">>;

/** Signs with the local issuer's key in the data folder. */
export async function localGrantSigner(dataDir?: string): Promise<GrantSigner> {
  return { issuer: LOCAL_ISSUER, ...keysInUse(await localKeys(dataDirectory(dataDir))).es256 };
}

export async function issueGrant(signer: GrantSigner, terms: GrantTerms): Promise<string> {
  return sign(
    signer,
    checked({ ...claimsOf(signer, terms), sub: terms.approver, authorization_details: [detailOf(terms)] }),
  );
}

/** Passes a grant on, as one of the agents that it is addressed to. What `terms` leaves out stays as it is. */
export async function narrowGrant(signer: GrantSigner, parent: string, terms: NarrowTerms): Promise<string> {
  const above = checked(unverifiedClaims(parent));
  const given = Object.entries(claimsOf(signer, terms)).filter(([, value]) => value !== undefined);
  const own = Object.fromEntries(given) as Pick<GrantClaims, "exp">;
  const details = above.authorization_details.filter(({ identifier }) => identifier === (terms.object ?? identifier));
  const claims = checked({
    ...above,
    ...own,
    exp: Math.min(own.exp, above.exp),
    act: { sub: terms.presenter, act: above.act },
    authorization_details: (details.length > 0 ? details : above.authorization_details).map(({ actions, identifier }) =>
      detailOf({ action: terms.action ?? actions, object: terms.object ?? identifier }),
    ),
    parent,
  });
  const wider = widening(claims, above);
  if (wider) throw badConfiguration(`A grant can only be narrowed, and ${wider}.`);
  return sign(signer, claims);
}

export function headerFor({ privateKey, kid }: GrantSigner, typ: string): JWTHeaderParameters {
  return { alg: algorithmFor(privateKey.export({ format: "jwk" })), typ, kid };
}

function claimsOf({ issuer }: GrantSigner, terms: NarrowTerms): Partial<GrantClaims> {
  const iat = Math.floor(Date.now() / 1000);
  return {
    iss: issuer,
    aud: terms.audience === undefined ? undefined : [terms.audience].flat(),
    act: { sub: terms.presenter },
    iat,
    exp: iat + Math.ceil((terms.lifetimeMs ?? DEFAULT_LIFETIME_MS) / 1000),
    jti: randomUUID(),
    args_sha256: terms.arguments === undefined ? undefined : digestOf(terms.arguments),
    task_id: terms.taskId,
    tenant: terms.tenant,
  };
}

function detailOf({ action, object }: Pick<GrantTerms, "action" | "object">): object {
  return { type: DETAIL_TYPE, actions: [action].flat(), identifier: object };
}

function checked(claims: unknown): GrantClaims {
  const { data, error } = grantClaimsSchema.safeParse(claims);
  if (error) throw badConfiguration(`This is not a whole grant. ${describeViolations(toViolations(error.issues))}`);
  return data;
}

function sign(signer: GrantSigner, claims: GrantClaims): Promise<string> {
  const aud = claims.aud.length === 1 ? claims.aud[0] : claims.aud;
  return new SignJWT({ ...claims, aud }).setProtectedHeader(headerFor(signer, GRANT_TYPE)).sign(signer.privateKey);
}
