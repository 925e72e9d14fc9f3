import { readCheckpoints } from "../audit/read-checkpoints.js";
import { verifyAudit } from "../audit/verify.js";
import { publishedKeys } from "../identity/signing-keys.js";
import type { Store } from "../store/contract.js";
import type { Verification } from "./page/shapes.js";

/** Verifies the audit log in the background, since a long one takes a while. */
export class Verifier {
  #state: Verification | undefined;
  #run: Promise<void> | undefined;
  #closed = false;

  constructor(
    private readonly store: Store,
    private readonly checkpointFile: string | undefined,
  ) {}

  /** The first look starts a run. */
  get state(): Verification {
    return this.#state ?? this.start();
  }

  start(): Verification {
    if (this.#state?.running) return this.#state;
    this.#state = { running: true, checked: 0 };
    this.#run = this.#verify(this.#state);
    return this.#state;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#run;
  }

  async #verify(state: Verification): Promise<void> {
    const { store, checkpointFile: file } = this;
    const onProgress = (records: number): void => {
      if (this.#closed) throw new Error("The console was closed");
      state.checked = records;
    };
    try {
      const witness = file === undefined ? undefined : await readCheckpoints([file], await publishedKeys(store));
      state.verdict = await verifyAudit(store.audit, { witness, onProgress });
    } catch (error) {
      state.error = (error as Error).message;
    }
    state.running = false;
    state.endedAt = Date.now();
  }
}
