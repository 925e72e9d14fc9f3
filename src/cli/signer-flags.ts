import { createPrivateKey } from "node:crypto";
import { readFileSync } from "node:fs";
import type { Command } from "commander";
import type { GrantSigner } from "../delegation/issue-grant.js";
import { badConfiguration } from "../protocol/errors.js";
import { dataDirOption } from "./identity-flags.js";

export interface SignerFlags {
  signingKey?: string;
  issuer?: string;
  kid?: string;
  dataDir?: string;
}

export function addSignerFlags(command: Command): Command {
  return command
    .optionsGroup("Signing (by default with the local issuer's key):")
    .option("--signing-key <file>", "a private key in PEM")
    .option("--issuer <name>", "whose key that is")
    .option("--kid <id>", "the key's id in the issuer's key set")
    .addOption(dataDirOption())
    .optionsGroup("Options:");
}

export async function signerFrom({ signingKey, issuer, kid, dataDir }: SignerFlags): Promise<GrantSigner> {
  if (!signingKey && !issuer) return (await import("../delegation/issue-grant.js")).localGrantSigner(dataDir);
  if (!signingKey || !issuer) throw badConfiguration("--signing-key and --issuer go together.");
  const pem = readFileSync(signingKey);
  try {
    return { issuer, kid, privateKey: createPrivateKey(pem) };
  } catch (cause) {
    throw badConfiguration(`--signing-key ${signingKey} is not an unencrypted private key in PEM.`, cause);
  }
}
