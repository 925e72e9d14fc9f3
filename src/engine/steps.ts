import { digestOf } from "../protocol/digest.js";
import type { Turn } from "./turn.js";

export interface StepOptions {
  /** Running it twice does no harm, so it runs again if a crash hid whether it finished. */
  idempotent?: boolean;
}

export type StepFunction<Result> = (step: { idempotencyKey: string; signal: AbortSignal }) => Result | Promise<Result>;

const BEGUN = "begun";

/** Runs a piece of work once per task, name and input, and gives every later call its recorded result. */
export class Steps {
  readonly #turn: Turn;
  readonly #running = new Map<string, Promise<string>>();

  constructor(turn: Turn) {
    this.#turn = turn;
  }

  async run<Result>(name: string, input: unknown, fn: StepFunction<Result>, options: StepOptions): Promise<Result> {
    const key = digestOf([this.#turn.row.id, name, input]);
    let result = this.#running.get(key);
    if (!result) {
      result = this.#once(name, key, fn, options).finally(() => this.#running.delete(key));
      this.#running.set(key, result);
    }
    // The first run also gets the result through JSON, so that a replay cannot differ from it.
    return JSON.parse(await result).value;
  }

  async #once(name: string, key: string, fn: StepFunction<unknown>, { idempotent }: StepOptions): Promise<string> {
    const turn = this.#turn;
    const record = `step:${key}`;
    const recorded = turn.records.get(record);
    if (recorded !== undefined && recorded !== BEGUN) return recorded;
    if (recorded === BEGUN && !idempotent) {
      turn.fail(`The step "${name}" was interrupted, and may or may not have taken effect. It was not run again.`);
    }
    await turn.save(record, BEGUN);
    let value: unknown;
    try {
      value = await fn({ idempotencyKey: key, signal: turn.signal });
    } catch (error) {
      // Its end is known, so the handler may try it again.
      await turn.save(record, null);
      throw error;
    }
    const result = JSON.stringify({ value });
    await turn.save(record, result);
    return result;
  }
}
