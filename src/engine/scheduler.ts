import { A2AError } from "../protocol/errors.js";
import type { Owner } from "../store/contract.js";
import type { EngineLimits } from "./runtime.js";
import type { Turn } from "./turn.js";

/** Room for one turn, taken before its task is written, so that an accepted message always has a place. */
export interface Slot {
  /** The turn need not queue. */
  readonly immediate: boolean;
  /** With `stranded`, the task is still leased to this process, and nothing here is writing it. */
  release(stranded?: boolean): void;
}

interface Place extends Slot {
  active: boolean;
  turn: Turn | undefined;
}

/** Caps the turns that run at once. The rest wait in order, in a bounded queue. */
export class Scheduler {
  /**
   * Every turn that holds a lease in this process, by its task's key. A Map's outgrown tables keep their values until
   * a full collection, so it holds places, which let go of their turns.
   */
  readonly #byKey = new Map<number, Place>();
  readonly #limits: EngineLimits;
  readonly #onStranded: (turn: Turn) => void;
  readonly #queue = new Set<Place>();
  readonly #byOwner = new Map<string, number>();
  #places = 0;
  #active = 0;
  #draining = false;
  #onIdle: (() => void) | undefined;

  constructor(limits: EngineLimits, onStranded: (turn: Turn) => void) {
    this.#limits = limits;
    this.#onStranded = onStranded;
  }

  get draining(): boolean {
    return this.#draining;
  }

  turnOf(key: number): Turn | undefined {
    return this.#byKey.get(key)?.turn;
  }

  turns(): Turn[] {
    return Array.from(this.#byKey.values(), ({ turn }) => turn as Turn);
  }

  reserve(owner: Owner): Slot {
    const { concurrentTurns, queuedTurns, turnsPerCaller } = this.#limits;
    const owned = this.#byOwner.get(owner.id) ?? 0;
    if (this.#draining) throw new A2AError("UNAVAILABLE", "The server is shutting down", { retryAfterSeconds: 1 });
    if (owned >= turnsPerCaller) {
      const message = `You have ${turnsPerCaller} tasks running, which is the limit (limits.turnsPerCaller)`;
      throw new A2AError("RATE_LIMITED", message, { retryAfterSeconds: 1 });
    }
    if (this.#places >= concurrentTurns + queuedTurns) {
      throw new A2AError("UNAVAILABLE", "The agent is at capacity (limits.queuedTurns)", { retryAfterSeconds: 1 });
    }
    this.#byOwner.set(owner.id, owned + 1);
    this.#places++;
    const immediate = this.#active < concurrentTurns;
    if (immediate) this.#active++;
    const place: Place = {
      immediate,
      active: immediate,
      turn: undefined,
      release: (stranded) => this.#release(owner, place, stranded),
    };
    return place;
  }

  enter(slot: Slot, turn: Turn): void {
    const place = slot as Place;
    place.turn = turn;
    this.#byKey.set(turn.row.key, place);
    if (place.active) {
      void turn.run();
    } else {
      this.#queue.add(place);
      this.#startQueued();
    }
  }

  /** Takes no more turns. Resolves when none is running, or after `ms`. */
  drain(ms: number): Promise<void> {
    this.#draining = true;
    if (this.#active === 0) return Promise.resolve();
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, ms);
      this.#onIdle = (): void => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  #release(owner: Owner, place: Place, stranded = false): void {
    const { turn } = place;
    place.turn = undefined;
    if (turn && this.#byKey.get(turn.row.key) === place) this.#byKey.delete(turn.row.key);
    if (turn && stranded) this.#onStranded(turn);
    const owned = (this.#byOwner.get(owner.id) as number) - 1;
    if (owned > 0) this.#byOwner.set(owner.id, owned);
    else this.#byOwner.delete(owner.id);
    this.#places--;
    if (place.active) this.#active--;
    else this.#queue.delete(place);
    this.#startQueued();
    if (this.#active === 0) this.#onIdle?.();
  }

  #startQueued(): void {
    if (this.#queue.size === 0) return;
    for (const place of this.#queue) {
      if (this.#draining || this.#active >= this.#limits.concurrentTurns) return;
      this.#queue.delete(place);
      place.active = true;
      this.#active++;
      void place.turn?.run();
    }
  }
}
