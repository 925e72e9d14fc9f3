import { LRUCache } from "lru-cache";
import type { Caller } from "./contract.js";
import { Refusal } from "./verifier.js";

export interface Verified {
  readonly caller: Caller;
  /** Whether the result can still be used without checking again. It is asked on every request. */
  holds(): boolean;
}

/** Credentials that were accepted. Refused ones are not kept, so they cannot push these out. */
export class VerifiedCache {
  readonly #entries = new LRUCache<string, Verified>({
    maxSize: 16 * 1024 * 1024,
    sizeCalculation: (_verified, key) => key.length + 512,
  });
  readonly #checking = new Map<string, Promise<Caller | Refusal>>();

  get(key: string): Caller | undefined {
    const verified = this.#entries.get(key);
    return verified?.holds() ? verified.caller : undefined;
  }

  /** Requests that arrive together with one credential share one check. */
  check(key: string, verify: () => Promise<Verified | Refusal>): Promise<Caller | Refusal> {
    let checking = this.#checking.get(key);
    if (!checking) {
      checking = verify()
        .then((result) => this.#keep(key, result))
        .finally(() => this.#checking.delete(key));
      this.#checking.set(key, checking);
    }
    return checking;
  }

  #keep(key: string, result: Verified | Refusal): Caller | Refusal {
    this.#entries.set(key, result instanceof Refusal ? undefined : result);
    return result instanceof Refusal ? result : result.caller;
  }
}
