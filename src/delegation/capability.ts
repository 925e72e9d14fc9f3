// A capability token is a directory's word that one agent, with one card, may be used for one skill by one caller.

import { createLocalJWKSet, type JWK, jwtVerify, SignJWT } from "jose";
import { ALGORITHMS } from "../identity/jwt-check.js";
import type { AgentCard } from "../protocol/card-types.js";
import { digestOf } from "../protocol/digest.js";
import { type GrantSigner, headerFor } from "./issue-grant.js";

const CAPABILITY_TYPE = "a2a-capability+jwt";

export interface Capability {
  agentUrl: string;
  /** From `cardDigest`. */
  cardDigest: string;
  skill: string;
  /** The orchestrator that may route to it. */
  caller: string;
}

/** Of the normalised card. Its signatures are left out, as they differ each time that it is signed. */
export function cardDigest({ signatures: _, ...card }: AgentCard): string {
  return digestOf(card);
}

/** Call it only for what an operator approved. That a card claims a skill is no reason to. */
export function issueCapability(signer: GrantSigner, capability: Capability, expiresAt: Date): Promise<string> {
  return new SignJWT({ skill: capability.skill, card_sha256: capability.cardDigest })
    .setProtectedHeader(headerFor(signer, CAPABILITY_TYPE))
    .setIssuer(signer.issuer)
    .setSubject(capability.agentUrl)
    .setAudience(capability.caller)
    .setIssuedAt()
    .setExpirationTime(expiresAt)
    .sign(signer.privateKey);
}

/** The time until which one of `tokens` attests exactly this capability, or 0 if none does. */
export async function attestedUntil(
  tokens: readonly string[],
  keys: readonly JWK[],
  wanted: Capability,
): Promise<number> {
  const keySet = createLocalJWKSet({ keys: [...keys] });
  const rules = {
    typ: CAPABILITY_TYPE,
    algorithms: [...ALGORITHMS],
    subject: wanted.agentUrl,
    audience: wanted.caller,
  };
  const results = await Promise.allSettled(tokens.map((token) => jwtVerify(token.trim(), keySet, rules)));
  const payloads = results.flatMap((result) => (result.status === "fulfilled" ? [result.value.payload] : []));
  const matching = payloads.filter(
    ({ skill, card_sha256 }) => skill === wanted.skill && card_sha256 === wanted.cardDigest,
  );
  return Math.max(0, ...matching.map(({ exp = 0 }) => exp * 1000));
}
