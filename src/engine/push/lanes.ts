import { hash } from "node:crypto";
import type { Owner } from "../../store/contract.js";

/** The most webhooks of one lane that a claim takes. */
const MAX_SHARE = 32;
/** Slots whose delivery failed come free at this interval, whatever their lane. */
const COOLING_STEP_MS = 20;
const MAX_COOLING_MS = 30_000;

/** A wildcard domain has any number of hosts, and one owner must not get any number of lanes from it. */
const HOST_BUCKETS = 64;

/** Callers that share a receiver do not share a lane, so one's dead path never delays another. */
export function laneOf(owner: Owner, { hostname, port }: URL): string {
  const bucket = hash("sha256", hostname, "buffer").readUInt8() % HOST_BUCKETS;
  return hash("sha256", `${bucket} ${port} ${owner.id}`, "base64url").slice(0, 16);
}

export interface Room {
  limit: number;
  perLane: number;
  skipLanes: string[];
}

/**
 * Shares out the worker's slots. A lane is one owner's webhooks to one origin. Its share shrinks as the free slots do,
 * so slow lanes never take the last ones. A failed delivery keeps its place in its own lane for a while, which paces
 * the attempts on dead receivers however many webhooks wait for them.
 */
export class Lanes {
  readonly #used = new Map<string, number>();
  readonly #cooling: { lane: string; until: number }[] = [];
  #free: number;
  /** The last quarter of the slots goes only to lanes that have none. */
  readonly #reserve: number;

  constructor(slots: number) {
    this.#reserve = slots / 4;
    this.#free = slots;
  }

  room(now: number): Room {
    while (this.#cooling[0] && this.#cooling[0].until <= now) {
      this.#count(this.#cooling[0].lane, -1);
      this.#cooling.shift();
    }
    const perLane = Math.max(1, Math.min(MAX_SHARE, Math.floor((this.#free - this.#reserve) / 64)));
    const skipLanes: string[] = [];
    for (const [lane, used] of this.#used) if (used >= perLane) skipLanes.push(lane);
    return { limit: Math.ceil(this.#free / 16), perLane, skipLanes };
  }

  enter(lane: string): void {
    this.#free--;
    this.#count(lane, 1);
  }

  leave(lane: string, failed: boolean, now: number): void {
    this.#free++;
    if (!failed) {
      this.#count(lane, -1);
      return;
    }
    const last = Math.max(now, this.#cooling.at(-1)?.until ?? now);
    this.#cooling.push({ lane, until: Math.min(last + COOLING_STEP_MS, now + MAX_COOLING_MS) });
  }

  #count(lane: string, change: number): void {
    const used = (this.#used.get(lane) ?? 0) + change;
    if (used > 0) this.#used.set(lane, used);
    else this.#used.delete(lane);
  }
}
