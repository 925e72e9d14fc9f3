import type { Logger } from "pino";
import { openSigningKeys, type SigningKeys } from "../identity/signing-keys.js";
import type { Store, StoreProvider } from "../store/contract.js";
import { ReceiptSigner } from "./integrity-signer.js";
import { type Observer, type ObserverOptions, openObserver } from "./observer.js";

export type StorageOptions = ObserverOptions;

/** A store, and what every agent on it shares. */
export interface Storage {
  store: Store;
  keys: SigningKeys;
  observer: Observer;
  signer: ReceiptSigner;
}

/** Opens each store of a site once, so that its agents share their commits. */
export class Storages {
  readonly #options: StorageOptions;
  readonly #log: Logger;
  readonly #open = new Map<string, Storage>();
  /** In the order of opening. */
  readonly #toClose: { close(): Promise<void> }[] = [];

  constructor(options: StorageOptions, log: Logger) {
    this.#options = options;
    this.#log = log;
  }

  async open(provider: StoreProvider): Promise<Storage> {
    const known = this.#open.get(provider.location);
    if (known) return known;
    const log = this.#log;
    const store = await provider.open({ log });
    this.#toClose.push(store);
    const keys = await openSigningKeys(store, log);
    const observer = await openObserver(this.#options, { store, keys, log });
    this.#toClose.push(observer);
    const storage = { store, keys, observer, signer: new ReceiptSigner(keys) };
    this.#open.set(provider.location, storage);
    return storage;
  }

  async close(): Promise<void> {
    for (const part of this.#toClose.reverse()) await part.close();
  }
}
