export type Counts = Record<string, number>;

/** What happened in one stretch of time. */
export interface TrafficPoint {
  /** When it began. */
  time: number;
  /** By outcome: "ok", or an error code. */
  requests: Counts;
  /** Tasks that ended or paused, by the state's short name. */
  states: Counts;
  /** Milliseconds until the answer, or until a stream's start, of the requests that succeeded. */
  p50?: number;
  p99?: number;
}
