import { LRUCache } from "lru-cache";

/** An allowance for each key that refills evenly. It is per process, and synchronous, as it runs on every request. */
export class TokenBuckets {
  // A key that is pushed out has been quiet for longest, so its bucket is the nearest to full.
  readonly #buckets = new LRUCache<string, { left: number; at: number }>({
    maxSize: 100_000,
    sizeCalculation: () => 1,
  });

  constructor(
    private readonly capacity: number,
    /** How long an empty bucket takes to fill. */
    private readonly refillMs: number,
  ) {}

  /** Zero if one was taken, else the whole seconds until there will be one. */
  take(key: string): number {
    const now = performance.now();
    let bucket = this.#buckets.get(key);
    if (!bucket) {
      bucket = { left: this.capacity, at: now };
      this.#buckets.set(key, bucket);
    }
    const perMs = this.capacity / this.refillMs;
    bucket.left = Math.min(this.capacity, bucket.left + (now - bucket.at) * perMs);
    bucket.at = now;
    if (bucket.left < 1) return Math.ceil((1 - bucket.left) / perMs / 1000);
    bucket.left--;
    return 0;
  }
}
