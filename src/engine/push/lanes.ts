import { hash } from "node:crypto";
import type { Owner } from "../../store/contract.js";

/** The most webhooks of one lane that a claim takes. */
const MAX_SHARE = 32;
/** A lane with this many failures in a row is down. */
const DOWN_AFTER = 16;
/** The attempts that all the lanes that are down share, in each poll. */
const PROBES = 10;
/** A lane that has not failed for this long has little waiting, and starts afresh. */
const FORGET_MS = 60_000;
/** An owner can make up any number of paths, and of hosts under a wildcard, but must not get as many lanes. */
const BUCKETS = 16;

/** One origin can front many receivers, so the path counts. Callers that share a receiver do not share a lane. */
export function laneOf(owner: Owner, { hostname, port, pathname }: URL): string {
  const [host, path] = [hostname, hostname + pathname].map(
    (part) => hash("sha256", part, "buffer").readUInt8() % BUCKETS,
  );
  return hash("sha256", `${host} ${port} ${path} ${owner.id}`, "base64url").slice(0, 16);
}

export interface Room {
  limit: number;
  perLane: number;
  skipLanes: string[];
}

/**
 * Shares out the worker's slots. A lane's share shrinks as the free slots do, so slow lanes never take the last ones.
 * Lanes that are down get only probes, which fixes the cost of dead receivers however many webhooks wait for them.
 * One success puts a lane back to full speed.
 */
export class Lanes {
  readonly #used = new Map<string, number>();
  /** In the order of their next probes. */
  readonly #streaks = new Map<string, { failures: number; at: number }>();
  /** The last quarter of the slots goes only to lanes that have none. */
  readonly #reserve: number;
  #free: number;

  constructor(slots: number) {
    this.#reserve = slots / 4;
    this.#free = slots;
  }

  room(): Room {
    return { limit: Math.ceil(this.#free / 16), perLane: this.#share(), skipLanes: [...this.#full(), ...this.#down()] };
  }

  /** Room for the lanes that are down and whose turn it is, if there are any. */
  probes(now: number): Room | undefined {
    for (const [lane, { at }] of this.#streaks) if (now - at > FORGET_MS) this.#streaks.delete(lane);
    const waiting = this.#down();
    const probed = waiting.splice(0, PROBES);
    if (probed.length === 0) return undefined;
    for (const lane of probed) {
      const streak = this.#streaks.get(lane);
      if (streak && this.#streaks.delete(lane)) this.#streaks.set(lane, streak);
    }
    const perLane = Math.min(this.#share(), Math.floor(PROBES / probed.length));
    return { limit: Math.min(PROBES, this.#free), perLane, skipLanes: [...this.#full(), ...waiting] };
  }

  enter(lane: string): void {
    this.#free--;
    this.#used.set(lane, (this.#used.get(lane) ?? 0) + 1);
  }

  leave(lane: string, failed: boolean, now: number): void {
    this.#free++;
    const used = (this.#used.get(lane) ?? 0) - 1;
    if (used > 0) this.#used.set(lane, used);
    else this.#used.delete(lane);
    if (failed) this.#streaks.set(lane, { failures: (this.#streaks.get(lane)?.failures ?? 0) + 1, at: now });
    else this.#streaks.delete(lane);
  }

  #share(): number {
    return Math.max(1, Math.min(MAX_SHARE, Math.floor((this.#free - this.#reserve) / 64)));
  }

  #full(): string[] {
    const share = this.#share();
    return [...this.#used].filter(([, used]) => used >= share).map(([lane]) => lane);
  }

  #down(): string[] {
    return [...this.#streaks].filter(([, { failures }]) => failures >= DOWN_AFTER).map(([lane]) => lane);
  }
}
