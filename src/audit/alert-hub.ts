import type { Logger } from "pino";
import { cut } from "../protocol/excerpt.js";
import type { EntryStore } from "../store/entry-contract.js";
import type { Alert, AlertRecord, AlertType } from "./alert.js";
import { countRepeats, newAlertRecord, storeAlert } from "./alert-store.js";

/** For this long, an alert stands for all later ones of its type and subject. */
const WINDOW_MS = 3_600_000;
/** Subjects can be another party's to choose. Beyond these numbers in a window, the rest share one alert. */
const ALERTS_PER_TYPE = 100;
const VARIANTS_PER_SUBJECT = 10;
const OTHER_SUBJECTS = "(others)";
const MAX_DETAILS = 16 * 1024;

type Name = Pick<Alert, "subject" | "variant">;

interface Raised {
  readonly record: AlertRecord;
  readonly until: number;
  /** Of the stored alert, which may be another replica's. Absent until the store has it. */
  id?: string;
  /** Not yet counted in the store. */
  repeats: number;
  lastAt: number;
}

export type AlertListener = (alert: AlertRecord) => unknown;

/** De-duplicates alerts, across replicas too, then stores, logs and announces them. */
export class AlertHub {
  readonly #raised = new Map<AlertType, Map<string, Raised>>();
  readonly #pending = new Set<Promise<void>>();

  constructor(
    private readonly entries: EntryStore,
    private readonly log: Logger,
    private readonly listeners: readonly AlertListener[],
  ) {}

  raise(alert: Alert): void {
    const now = Date.now();
    const ofType = this.#raised.getOrInsert(alert.type, new Map());
    const name = nameAmong(ofType, alert);
    const earlier = ofType.get(keyOf(name));
    if (earlier) {
      earlier.repeats++;
      earlier.lastAt = now;
      return;
    }
    const record = newAlertRecord(bounded(alert, name), now);
    const raised: Raised = { record, until: now + WINDOW_MS, repeats: 0, lastAt: now };
    ofType.set(keyOf(name), raised);
    const pending = this.#publish(raised).finally(() => this.#pending.delete(pending));
    this.#pending.add(pending);
  }

  /** Stores the counts of repeats, and any alert that met a store which was away. */
  async flush(): Promise<void> {
    await Promise.all(this.#pending);
    for (const ofType of this.#raised.values()) {
      for (const [key, raised] of [...ofType]) {
        if (this.#pending.size > 0) await Promise.all(this.#pending);
        const id = raised.id ?? (await this.#store(raised));
        const { repeats } = raised;
        if (repeats > 0) await countRepeats(this.entries, id, repeats, raised.lastAt);
        raised.repeats -= repeats;
        if (raised.until <= Date.now()) ofType.delete(key);
      }
    }
  }

  async #store(raised: Raised): Promise<string> {
    raised.id = await storeAlert(this.entries, raised.record, raised.until);
    if (raised.id !== raised.record.id) raised.repeats++;
    return raised.id;
  }

  async #publish(raised: Raised): Promise<void> {
    const { record } = raised;
    // The answer to the request that caused it leaves first.
    await new Promise(setImmediate);
    try {
      if ((await this.#store(raised)) !== record.id) return;
    } catch (err) {
      this.log.error({ err }, "An alert could not be stored yet");
    }
    const { message, ...alert } = record;
    this.log.warn({ alert }, message);
    for (const listener of this.listeners) {
      (async () => listener(record))().catch((err) => this.log.error({ err }, "An alert could not be delivered"));
    }
  }
}

function keyOf({ subject, variant }: Name): string {
  return JSON.stringify([subject, variant]);
}

function nameAmong(raised: ReadonlyMap<string, Raised>, alert: Alert): Name {
  const subject = cut(alert.subject);
  const name = { subject, variant: alert.variant };
  if (raised.has(keyOf(name))) return name;
  const variants = [...raised.values()].filter(({ record }) => record.subject === subject).length;
  if (variants >= VARIANTS_PER_SUBJECT) return { subject };
  return raised.size < ALERTS_PER_TYPE ? name : { subject: OTHER_SUBJECTS };
}

function bounded({ type, message, action, details }: Alert, name: Name): Alert {
  const fits = details === undefined || JSON.stringify(details).length <= MAX_DETAILS;
  return { type, ...name, message: cut(message), action: cut(action), details: fits ? details : { too_large: true } };
}
