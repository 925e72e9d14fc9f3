import { hash } from "node:crypto";

/** Numbers that follow from a seed. Each user has its own, so that timing does not change who draws what. */
export class Random {
  readonly #seed: string;
  #drawn = 0;

  constructor(seed: string) {
    this.#seed = seed;
  }

  /** From `min` to `max`, both included. */
  between(min: number, max: number): number {
    return min + (hash("sha256", `${this.#seed} ${this.#drawn++}`, "buffer").readUInt32BE() % (max - min + 1));
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)] as Item;
  }

  oneIn(odds: number): boolean {
    return this.between(1, odds) === 1;
  }
}
