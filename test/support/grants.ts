import { randomUUID } from "node:crypto";
import { SignJWT } from "jose";
import type { TestIssuer } from "./issuer.js";

/** A grant written out claim by claim: the on-call lets alice deploy `identifier`. */
export function writeGrant(issuer: TestIssuer, identifier: string, claims: object = {}, header: object = {}) {
  const { kid, privateKey } = issuer.keys[0]!;
  const iat = Math.floor(Date.now() / 1000);
  const usual = { iss: issuer.url, aud: issuer.audience, sub: "on-call", act: { sub: "alice" }, iat, exp: iat + 300 };
  const authorization_details = [{ type: "a2a_task", actions: ["deploy"], identifier }];
  return new SignJWT({ ...usual, jti: randomUUID(), authorization_details, ...claims })
    .setProtectedHeader({ alg: "ES256", typ: "a2a-grant+jwt", kid, ...header })
    .sign(privateKey);
}
