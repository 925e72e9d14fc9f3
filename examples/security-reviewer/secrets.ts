// Every repetition in these patterns is bounded, so a line of any length is scanned in linear time.

import type { Verdict } from "./finding.js";

/** Credentials that their shape gives away. The first four characters of each are the same for everyone. */
const SHAPES: readonly (readonly [string, RegExp])[] = [
  ["An AWS access key", /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/],
  ["A GitHub token", /\b(?:gh[pousr]_[A-Za-z0-9]{30}|github_pat_\w{30})/],
  ["A GitLab token", /\bglpat-[\w-]{20}/],
  ["A Slack token", /\bxox[abeprs]-\d{6}[\w-]{10}/],
  ["A Slack webhook", /\bhooks\.slack\.com\/services\/T\w{6,20}\/B\w{6,20}\/\w{20}/],
  ["A Stripe live key", /\b[rs]k_live_[A-Za-z0-9]{16}/],
  ["A Google API key", /\bAIza[\w-]{35}/],
  ["An npm token", /\bnpm_[A-Za-z0-9]{36}/],
  ["A model provider's API key", /\bsk-(?:(?:ant|proj)-[\w-]{30}|[A-Za-z0-9]{40})/],
  ["A signed JWT", /(?<![\w-])eyJ[\w-]{10,500}\.eyJ[\w-]{10,4000}\.[\w-]{20}/],
  ["A bearer token", /\bBearer (?=[\w.~+/-]{0,40}\d)[\w.~+/-]{24}/],
];

const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----/;
const URL_PASSWORD = /:\/\/[^\s:/@"']{0,100}:([^\s:/@"']{3,200})@\w/g;

const NAME =
  "(passw(?:or)?d|passphrase|(?<![a-z])pwd|(?<=_)pass|secret|token|(?:api|access|secret|private|signing)[_-]?key)";
const QUOTED = new RegExp(
  `${NAME}["']?(?:: ?\\w{1,10})?\\s{0,20}(?::=|=>|[:=]|===?)\\s{0,20}(?:process\\.env\\.\\w{1,60} (?:\\|\\||\\?\\?) )?["'\`]([^"'\`\\s]{6,500})["'\`]`,
  "gi",
);
const UNQUOTED = new RegExp(`${NAME} {0,20}[:=] {0,20}([^"'\\s]{6,500})(?:\\s|$)`, "gi");
/** Where a value needs no quotes. In code it would be a variable. */
const SETTINGS_FILE = /(?:^|\/)(?:\.env[^/]{0,50}|Dockerfile|\.npmrc)$|\.(?:env|ya?ml|ini|cfg|conf|properties|sh)$/;
const PLACEHOLDER =
  /^[$%<{[!*/]|\$[{(]|\{\{|\.\.\.|xxx|\*\*\*|:\/\/|^(?:your|my)[_-]|example|placeholder|change_?-?me|redacted|dummy|^(?:pass(?:word)?|secret|string|required)$/i;

function found(what: string, severity: Verdict["severity"] = "high"): Verdict {
  return { severity, rule: "secret", message: `${what} is in the source. Revoke it, and read it from a secret store.` };
}

/** A password or a secret may be any word that is not a name in the code. A key or a token has letters and digits. */
function looksReal(name: string, value: string): boolean {
  if (PLACEHOLDER.test(value)) return false;
  const chosenByHand = /^(?:pass|pwd|secret)/i.test(name);
  if (/\d/.test(value) && /[a-z]/i.test(value)) return chosenByHand || value.length >= 12;
  return chosenByHand && !/passw|[_.-]secret|secret[_.-]/i.test(value) && !/^[A-Z_]+$/.test(value);
}

export function findSecret(text: string, path: string): Verdict | undefined {
  for (const [what, pattern] of SHAPES) {
    const match = pattern.exec(text)?.[0];
    if (match) return found(`${what} (\`${match.slice(0, 4)}…\`)`);
  }
  if (PRIVATE_KEY.test(text)) return found("A private key");
  for (const [, password = ""] of text.matchAll(URL_PASSWORD)) {
    if (!PLACEHOLDER.test(password)) return found("A URL with a password");
  }
  for (const pattern of SETTINGS_FILE.test(path) ? [QUOTED, UNQUOTED] : [QUOTED]) {
    for (const [, name = "", value = ""] of text.matchAll(pattern)) {
      if (looksReal(name, value)) return found(`A literal value for \`${name}\``, "medium");
    }
  }
  return undefined;
}
