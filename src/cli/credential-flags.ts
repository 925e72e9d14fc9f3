import { readFileSync } from "node:fs";
import { type Command, Option } from "commander";
import { bearer, type Credential } from "../client/credentials/credential.js";
import { savedLogin } from "../client/credentials/saved-login.js";
import { apiKey, basic, clientCertificate } from "../client/credentials/static.js";
import { badConfiguration } from "../protocol/errors.js";

export interface CredentialFlags {
  agent: string;
  auth?: string;
  authFile?: string;
  cert?: string;
  certKey?: string;
}

const FORMS = '"Bearer TOKEN", "ApiKey KEY" or "Basic BASE64"';

export function addCredentialFlags(command: Command): Command {
  return command
    .addOption(new Option("--auth <header>", `the credential, as ${FORMS}`).env("LEGATE_AUTH"))
    .option("--auth-file <path>", "a file that holds the credential")
    .option("--cert <file>", "a PEM client certificate")
    .option("--cert-key <file>", "its PEM private key, if that is in a file of its own");
}

/** A token, or a key from `legate keys`, may also stand alone. */
export function parseCredential(value: string): Credential {
  const [, kind, secret] = /^(?:(bearer|apikey|basic)\s+)?(?!(?:bearer|apikey|basic)$)(\S+)$/i.exec(value.trim()) ?? [];
  if (!secret) throw badConfiguration(`The credential must have the form ${FORMS}.`);
  const scheme = kind?.toLowerCase() ?? (secret.startsWith("legate_") ? "apikey" : "bearer");
  if (scheme !== "basic") return scheme === "apikey" ? apiKey(secret) : bearer(secret);
  const [user = "", ...password] = Buffer.from(secret, "base64").toString().split(":");
  return basic(user, password.join(":"));
}

/** With no `--auth`, what `legate login` saved for this agent. */
export function credentialsFrom({ agent, auth, authFile, cert, certKey }: CredentialFlags): Credential[] {
  if (certKey && !cert) throw badConfiguration("--cert-key needs --cert.");
  const read = (path: string): string => new TextDecoder().decode(readFileSync(path));
  const given = authFile ? read(authFile) : auth || undefined;
  return [
    given === undefined ? savedLogin(agent) : parseCredential(given),
    cert ? clientCertificate({ cert: read(cert), key: read(certKey ?? cert) }) : undefined,
  ].filter((credential) => credential !== undefined);
}
