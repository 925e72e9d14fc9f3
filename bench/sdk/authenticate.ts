import type { User } from "@a2a-js/sdk/server";
import { createRemoteJWKSet, jwtVerify } from "jose";
import { flags } from "./flags.js";

const keys = createRemoteJWKSet(new URL(`${flags.issuer}/jwks`));
const checks = { issuer: flags.issuer, audience: flags.audience, algorithms: ["ES256"] };

/** Rejects unless the header holds a valid token. */
export async function authenticate(authorization = ""): Promise<User> {
  const { payload } = await jwtVerify(authorization.slice("Bearer ".length), keys, checks);
  return { isAuthenticated: true, userName: payload.sub ?? "" };
}
