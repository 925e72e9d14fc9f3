// Loaded into each server before its own code. It answers the benchmark's questions, and is otherwise idle.

export interface Usage {
  /** User and system time of all threads. */
  cpuMicros: number;
  rssBytes: number;
  heapBytes: number;
  /** Sockets, timers and whatever else keeps the event loop alive. */
  handles: number;
}

export interface UsageRequest {
  collectGarbage: boolean;
}

process.on("message", ({ collectGarbage }: UsageRequest) => {
  if (collectGarbage) gc?.();
  const { user, system } = process.cpuUsage();
  const { rss, heapUsed } = process.memoryUsage();
  const handles = process.getActiveResourcesInfo().length;
  process.send?.({ cpuMicros: user + system, rssBytes: rss, heapBytes: heapUsed, handles } satisfies Usage);
});

// No server outlives the benchmark, and none that failed to start is kept alive by it.
process.on("disconnect", () => process.exit());
process.channel?.unref();
