import { A2AError } from "../protocol/errors.js";

const MAX_WAITING = 1_000;

/** Bounds the costly checks that run at once for one key. The rest wait their turn, and other keys are not held up. */
export class Lanes {
  readonly #lanes = new Map<string, { running: number; waiting: (() => void)[] }>();

  constructor(private readonly width: number) {}

  async run<T>(key: string, check: () => Promise<T>): Promise<T> {
    const lane = this.#lanes.getOrInsert(key, { running: 0, waiting: [] });
    if (lane.waiting.length >= MAX_WAITING) {
      throw new A2AError("RATE_LIMITED", "Too many credentials are waiting to be checked", { retryAfterSeconds: 1 });
    }
    if (lane.running < this.width) lane.running++;
    else await new Promise<void>((resolve) => lane.waiting.push(resolve));
    try {
      return await check();
    } finally {
      const next = lane.waiting.shift();
      if (next) next();
      else if (--lane.running === 0) this.#lanes.delete(key);
    }
  }
}
