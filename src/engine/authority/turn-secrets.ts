import type { VerifiedGrant } from "../../delegation/grant.js";
import type { Owner } from "../../store/contract.js";
import type { Keyring } from "../../store/keyring.js";
import type { TurnInput } from "../turn-input.js";

/** What came with one message that no handler may see. It is sealed from the start, as a turn's input can be stored. */
export interface TurnSecrets {
  /** Only for a skill that exchanges it. */
  token?: string;
  grants?: VerifiedGrant[];
}

export function sealSecrets(keyring: Keyring, owner: Owner, secrets: TurnSecrets): string | undefined {
  return secrets.token || secrets.grants?.length ? keyring.seal(JSON.stringify(secrets), placeOf(owner)) : undefined;
}

export function openSecrets(keyring: Keyring, owner: Owner, sealed: string | undefined): TurnSecrets {
  return sealed === undefined ? {} : JSON.parse(keyring.open(sealed, placeOf(owner)));
}

/**
 * A turn's input with the caller and token of a later request. Someone who shares the task may answer for it, but the
 * turn goes on as the caller who began it, so for anyone else the input is given back as it is.
 */
export function renewedInput<Input extends Pick<TurnInput, "caller" | "secrets">>(
  keyring: Keyring,
  owner: Owner,
  input: Input,
  { caller, secrets }: Pick<TurnInput, "caller" | "secrets">,
): Input {
  if (caller.subject !== input.caller.subject || caller.client !== input.caller.client) return input;
  const { grants } = openSecrets(keyring, owner, input.secrets);
  const { token } = openSecrets(keyring, owner, secrets);
  return { ...input, caller, secrets: sealSecrets(keyring, owner, { grants, token }) };
}

function placeOf({ agent, id }: Owner): string {
  return `turn secrets ${JSON.stringify([agent, id])}`;
}
