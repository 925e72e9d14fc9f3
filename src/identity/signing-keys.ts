import type { Logger } from "pino";
import type { Store } from "../store/contract.js";
import { type Generations, type KeysInUse, keysInUse, newGeneration } from "./key-generations.js";
import { LOCAL, Refreshed } from "./refreshed.js";

export type { KeysInUse, SigningKey } from "./key-generations.js";

/** Where an agent publishes them, beneath its URL. */
export const JWKS_PATH = ".well-known/jwks.json";

const SPACE = "signing-keys";
const KEY = "generations";

/** The server's own keys. Replicas share them through the store. */
export interface SigningKeys {
  /** The same object until a rotation, which every replica sees within 5 s. Ask again for each signature. */
  get(): Promise<KeysInUse>;
}

export async function openSigningKeys(store: Store, log?: Logger): Promise<SigningKeys> {
  // This also seals them anew if the storage secret has changed.
  await updateSigningKeys(store, async (generations) => generations);
  return new Refreshed(
    {
      what: "the signing keys",
      read: async () => store.keyring.open((await store.entries.get(SPACE, KEY)) ?? "", SPACE),
      parse: (text) => keysInUse(JSON.parse(text)),
    },
    LOCAL,
    log,
  );
}

/** Only reads, so it suits a store that is being examined. */
export async function publishedKeys({ entries, keyring }: Store): Promise<KeysInUse["jwks"]> {
  const sealed = await entries.get(SPACE, KEY);
  return sealed === undefined ? { keys: [] } : keysInUse(JSON.parse(keyring.open(sealed, SPACE))).jwks;
}

/** Makes the first keys if there are none. Of two replicas that write at once, one starts over from the other's. */
export async function updateSigningKeys(
  { entries, keyring }: Store,
  change: (generations: Generations) => Promise<Generations>,
): Promise<Generations> {
  for (;;) {
    const sealed = await entries.get(SPACE, KEY);
    const changed = await change(
      sealed === undefined ? { current: await newGeneration(), previous: [] } : JSON.parse(keyring.open(sealed, SPACE)),
    );
    if (await entries.swap(SPACE, KEY, sealed, keyring.seal(JSON.stringify(changed), SPACE))) return changed;
  }
}
