import type { Usage } from "../gauge.js";
import { percentile } from "../load.js";

/** How far each may rise from the second third of a soak to the last. The first third fills caches and pools. */
const SLACK = { heapBytes: 4e6, rssBytes: 30e6, handles: 40 };

/** A line for each measure that is not flat. */
export function growth(samples: readonly Usage[]): string[] {
  const third = Math.floor(samples.length / 3);
  const median = (some: readonly Usage[], measure: keyof Usage): number =>
    percentile(
      some.map((sample) => sample[measure]),
      0.5,
    );
  return (Object.keys(SLACK) as (keyof typeof SLACK)[]).flatMap((measure) => {
    const before = median(samples.slice(-2 * third, -third), measure);
    const after = median(samples.slice(-third), measure);
    return after - before <= SLACK[measure] ? [] : `${measure} rose from ${before} to ${after}`;
  });
}
