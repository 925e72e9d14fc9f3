import { isObject } from "../proto-json.js";
import { type CardFault, childPath, serious, stringsOf } from "./fault.js";

// Each pattern starts at the edge of a word, so a long run of one character is scanned once.
const SECRET_SHAPES: [string, RegExp][] = [
  ["a private key", /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----/],
  ["a signed token", /(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16}/],
  ["an API key", /(?<![\w-])(AKIA[A-Z\d]{16}|AIza[\w-]{35}|gh[pousr]_\w{30}|github_pat_\w{30}|xox[abpr]-\d[\w-]{16})/],
  ["an API key", /(?<![\w-])[sr]k[-_](?=[\w-]{0,40}\d)[\w-]{20}/],
  ["a bearer token", /\bBearer (?=[\w.~+/-]{0,40}\d)[\w.~+/-]{20}/],
  ["a password in a URL", /:\/\/[^\s/:@]{0,100}:(?![<{$]|pass(word)?@)[^\s/@]{1,200}@/],
  [
    "a key in a URL",
    /[?&](api[-_]?key|key|(access_)?token|(client_)?secret|password)=(?=[\w.~%-]{0,40}\d)[\w.~%-]{12}/i,
  ],
];

const SECRET_KEY = /(secret|password|passwd|(api|private|access|secret)[-_]?key|token|credentials?)$/i;

/** Inside a security scheme, a field that holds the credential itself needs no telling name. */
const VALUE_KEY = /^(value|key)$/i;
const IN_SCHEME = /^(security_?schemes|auth(entication)?)[.[]/i;

/** A scope may be named `read:token`, and its value is a description. */
const SCOPE = /\.scopes[.[]/;

/** What people write under such a key that is no secret: prose, a URL, a placeholder, a name, a coin's address. */
const HARMLESS =
  /\s|^https?:|^[<{$[]|\.\.\.|\*\*\*|xxxx|your|^[a-z]+(_[a-z]+)*_(key|token|secret)$|^(string|required|optional|header|bearer|authorization)$|^0x[\da-f]{40}$|^x-[a-z-]+$/i;

/** Looks at every field, unknown ones too: a card is public, whoever reads it. */
export function findSecrets(json: unknown): CardFault[] {
  const found = (path: string, what: string): CardFault =>
    serious(path, `holds what looks like ${what}. A card is public: remove it, and revoke it`);
  const faults = [...privateKeyPaths(json, "")].map((path) => found(path, "a private key"));
  for (const [text, path, key] of stringsOf(json)) {
    const shape = SECRET_SHAPES.find(([, pattern]) => pattern.test(text))?.[0];
    if (shape) faults.push(found(path, shape));
    else if ((couldBeSecret(text) && isNamedSecret(path, key)) || embedsSecret(text))
      faults.push(found(path, "a secret"));
  }
  return faults;
}

function isNamedSecret(path: string, key: string): boolean {
  return (SECRET_KEY.test(key) || (VALUE_KEY.test(key) && IN_SCHEME.test(path))) && !SCOPE.test(path);
}

function couldBeSecret(text: string): boolean {
  return text.length >= 6 && !HARMLESS.test(text);
}

/** The preview's `credentials` is JSON inside a string. */
function embedsSecret(text: string): boolean {
  if (!text.startsWith("{")) return false;
  return [...text.matchAll(/"([\w-]{1,40})": ?"([^"]{1,500})"/g)].some(
    ([, key = "", value = ""]) => SECRET_KEY.test(key) && couldBeSecret(value),
  );
}

/** JWKs with their private member (RFC 7518, section 6). */
function* privateKeyPaths(value: unknown, path: string): Generator<string> {
  if (typeof value !== "object" || value === null) return;
  if (isObject(value) && "kty" in value && ("d" in value || "k" in value)) yield path;
  for (const [key, item] of Object.entries(value)) {
    yield* privateKeyPaths(item, childPath(path, Array.isArray(value) ? Number(key) : key));
  }
}
