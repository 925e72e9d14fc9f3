import { randomBytes, scrypt, timingSafeEqual } from "node:crypto";
import { badConfiguration } from "../protocol/errors.js";

/** No user is ever locked out, since then anyone could lock them out. Length is what stands against guessing. */
const MIN_LENGTH = 16;

const COST = { N: 2 ** 15, r: 8, p: 1, maxmem: 64 * 1024 * 1024 };

/** The version, the salt and the result. It has no `$`, which shells and env files expand. */
export const PASSWORD_HASH = /^scrypt-1\.([\w-]{22})\.([\w-]{43})$/;

function stretch(password: string, salt: Buffer): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    scrypt(password.normalize(), salt, 32, COST, (error, key) => (error ? reject(error) : resolve(key)));
  });
}

/** For `basicAuth()`. */
export async function hashPassword(password: string): Promise<string> {
  if (typeof password !== "string" || [...password].length < MIN_LENGTH) {
    throw badConfiguration(`A password must have at least ${MIN_LENGTH} characters. Use a random one.`);
  }
  const salt = randomBytes(16);
  return `scrypt-1.${salt.toString("base64url")}.${(await stretch(password, salt)).toString("base64url")}`;
}

export async function matchesHash(password: string, passwordHash: string): Promise<boolean> {
  const [, salt = "", expected = ""] = PASSWORD_HASH.exec(passwordHash) ?? [];
  return timingSafeEqual(await stretch(password, Buffer.from(salt, "base64url")), Buffer.from(expected, "base64url"));
}
