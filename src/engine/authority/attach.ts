import type { Run } from "../../client/run.js";
import type { StreamResponse } from "../../protocol/types.js";

type Read = Promise<IteratorResult<StreamResponse, void>>;

/** A run whose agent has answered. */
export interface Attached {
  run: Run;
  /** For closing. */
  events: AsyncGenerator<StreamResponse, void>;
  /** Reads the events from their start. */
  next(): Read;
}

/** Waits for a run's first event, and then up to `gatherMs` for its last, so that all of them can be read in one go. */
export async function attach(run: Run, gatherMs?: number): Promise<Attached> {
  const events = run.events();
  const reads = [events.next()];
  await reads[0];
  if (gatherMs) await readAhead(events, reads, gatherMs);
  reads.reverse();
  return { run, events, next: () => reads.pop() ?? events.next() };
}

/** The last of `reads` may still be under way, or have failed. */
function readAhead(events: Attached["events"], reads: Read[], ms: number): Promise<void> {
  return new Promise((resolve) => {
    let waiting = true;
    const timer = setTimeout(stop, ms);
    function stop(): void {
      waiting = false;
      clearTimeout(timer);
      resolve();
    }
    function pull(): void {
      const read = events.next();
      reads.push(read);
      read.then(({ done }) => (done ? stop() : waiting && pull()), stop);
    }
    pull();
  });
}
