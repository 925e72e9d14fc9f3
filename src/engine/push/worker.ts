import { setTimeout as sleep } from "node:timers/promises";
import { Delivery, type DeliveryContext } from "./delivery.js";
import { Lanes, type Room } from "./lanes.js";

/** Retries and a dead replica's claims come due with no commit to announce them. */
const POLL_MS = 500;
/** How long closing waits for receivers' answers. */
const GRACE_MS = 2_000;

/** Delivers one agent's push notifications. Every replica runs one, and the store's claims keep them apart. */
export class PushWorker {
  readonly #deliveries = new Map<Delivery, Promise<void>>();
  readonly #lanes: Lanes;
  #stopWatching: (() => void) | undefined;
  #claiming: Promise<void> | undefined;
  #woken = false;
  #polled = false;
  #storeFailing = false;

  constructor(private readonly context: DeliveryContext) {
    this.#lanes = new Lanes(context.limits.concurrency);
  }

  start(): void {
    const { store, limits } = this.context;
    const poll = (): void => {
      for (const delivery of this.#deliveries.keys()) delivery.renew().catch(this.#storeFailed);
      this.#polled = true;
      this.#wake();
    };
    const timer = setInterval(poll, Math.min(POLL_MS, limits.firstRetryMs, limits.claimMs / 6)).unref();
    const unsubscribe = store.webhooks.onDue(() => this.#wake());
    this.#stopWatching = () => {
      clearInterval(timer);
      unsubscribe();
    };
    this.#wake();
  }

  /** Stops a webhook that this replica has just deleted, without waiting for its claim to be refused. */
  halt(taskKey: number, id: string): void {
    for (const delivery of this.#deliveries.keys()) {
      if (delivery.webhook.taskKey === taskKey && delivery.webhook.id === id) delivery.stop();
    }
  }

  /** Hands every claim back to the store. `hangUp` ends the requests that are still open after the grace period. */
  async close(hangUp: () => Promise<unknown>): Promise<void> {
    this.#stopWatching?.();
    this.#stopWatching = undefined;
    await this.#claiming;
    for (const delivery of this.#deliveries.keys()) delivery.stop();
    const ended = Promise.all(this.#deliveries.values());
    const grace = new AbortController();
    await Promise.race([ended, sleep(GRACE_MS, undefined, { signal: grace.signal })]);
    grace.abort();
    await hangUp();
    await ended;
  }

  #wake(): void {
    this.#woken = true;
    this.#claiming ??= this.#claimWhileWoken();
  }

  async #claimWhileWoken(): Promise<void> {
    // The other wake-ups of the same commit share this claim.
    await Promise.resolve();
    try {
      while (this.#woken && this.#stopWatching) {
        this.#woken = false;
        const room = this.#lanes.room();
        if (room.limit === 0) break;
        if ((await this.#claim(room)) === room.limit) this.#woken = true;
        const probes = this.#polled && this.#lanes.probes(performance.now());
        this.#polled = false;
        if (probes) await this.#claim(probes);
      }
    } catch (error) {
      this.#storeFailed(error);
    }
    this.#claiming = undefined;
  }

  async #claim(room: Room): Promise<number> {
    const { agent, store, limits } = this.context;
    const claimed = await store.webhooks.claim(agent, { ...room, holdMs: limits.claimMs });
    this.#storeFailing = false;
    for (const webhook of claimed) this.#begin(new Delivery(webhook, this.context));
    return claimed.length;
  }

  #begin(delivery: Delivery): void {
    const { lane } = delivery.webhook;
    this.#lanes.enter(lane);
    const end = (succeeded: unknown): void => {
      this.#deliveries.delete(delivery);
      this.#lanes.leave(lane, !succeeded, performance.now());
      this.#wake();
    };
    this.#deliveries.set(delivery, delivery.run().catch(this.#storeFailed).then(end));
  }

  /** One line for each outage, not one for each poll. */
  readonly #storeFailed = (error: unknown): void => {
    if (!this.#storeFailing) this.context.log.error({ err: error }, "Push notifications are held up");
    this.#storeFailing = true;
  };
}
