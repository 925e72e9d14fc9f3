/** The method's numbers. docs/benchmarks.md explains them. */
export const FULL = {
  runs: 3,
  connections: 64,
  callers: 100,
  /** Either side's code takes this long to be optimised. */
  warmUpSeconds: 8,
  seconds: 3,
  /** Multiplies the size of a workload: tasks in a store, chunks in a stream, open streams. */
  scale: 1,
};

export type Settings = Readonly<typeof FULL>;

/** Shows that everything runs. Its figures mean little. */
export const QUICK: Settings = { ...FULL, runs: 1, warmUpSeconds: 0.5, seconds: 0.5, scale: 0.02 };
