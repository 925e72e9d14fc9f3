// Loaded into each server before its own code. It answers the benchmark's questions, and is otherwise idle.

export interface Usage {
  /** User and system time of all threads. */
  cpuMicros: number;
  rssBytes: number;
  heapBytes: number;
}

export interface UsageRequest {
  collectGarbage: boolean;
}

process.on("message", ({ collectGarbage }: UsageRequest) => {
  if (collectGarbage) gc?.();
  const { user, system } = process.cpuUsage();
  const { rss, heapUsed } = process.memoryUsage();
  process.send?.({ cpuMicros: user + system, rssBytes: rss, heapBytes: heapUsed } satisfies Usage);
});

// No server outlives the benchmark, and none that failed to start is kept alive by it.
process.on("disconnect", () => process.exit());
process.channel?.unref();
