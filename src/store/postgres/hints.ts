// NOTIFY tells other replicas which tasks to look at. It is sent apart from the commit, because a transaction that
// notifies holds a lock of the whole cluster until it is on disk.

import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "pg";
import type { Logger } from "pino";
import type { Database } from "../database.js";

const CHANNEL = "legate_changes";
/** A payload may have 8,000 bytes. */
const KEYS_PER_HINT = 400;
const MAX_UNSENT = 10_000;
const SEND_GAP_MS = 10;
const CHECK_EVERY_MS = 2000;
const POLL_MS = { hearing: 1000, deaf: 40 };

export class Hints {
  readonly #db: Database;
  readonly #newClient: () => Client;
  readonly #writer: string;
  readonly #log: Logger;
  readonly #listeners = new Set<(keys: readonly number[]) => void>();
  readonly #unsent = new Set<number>();
  #sending: Promise<void> | undefined;
  #listening: Promise<void> | undefined;
  #client: Client | undefined;
  #hearing = false;
  #closed = false;

  constructor(db: Database, newClient: () => Client, writer: number, log: Logger) {
    this.#db = db;
    this.#newClient = newClient;
    this.#writer = String(writer);
    this.#log = log;
  }

  get pollMs(): number {
    return this.#hearing ? POLL_MS.hearing : POLL_MS.deaf;
  }

  send(keys: readonly number[]): void {
    if (this.#unsent.size < MAX_UNSENT) for (const key of keys) this.#unsent.add(key);
    if (this.#unsent.size > 0) this.#sending ??= this.#sendAll();
  }

  listen(listener: (keys: readonly number[]) => void): () => void {
    this.#listeners.add(listener);
    this.#listening ??= this.#keepListening();
    return () => this.#listeners.delete(listener);
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#hangUp();
    await this.#sending;
  }

  async #sendAll(): Promise<void> {
    while (this.#unsent.size > 0) {
      const keys = [...this.#unsent];
      this.#unsent.clear();
      const payloads: string[] = [];
      while (keys.length > 0) payloads.push(`${this.#writer},${keys.splice(0, KEYS_PER_HINT).join()}`);
      const notify = `SELECT pg_notify('${CHANNEL}', payload) FROM unnest(@payloads::text[]) payload`;
      // Polling makes up for a lost hint.
      await this.#db.write([notify], { payloads }).catch(() => {});
      await sleep(SEND_GAP_MS);
    }
    this.#sending = undefined;
  }

  async #keepListening(): Promise<void> {
    while (!this.#closed) {
      try {
        if (this.#client) await this.#client.query("SELECT");
        else if (!(await this.#connect())) return;
      } catch {
        this.#hangUp();
      }
      await sleep(CHECK_EVERY_MS, undefined, { ref: false });
    }
  }

  /** False if hints can never arrive. */
  async #connect(): Promise<boolean> {
    const client = this.#newClient();
    this.#client = client;
    client.on("error", () => this.#client === client && this.#hangUp());
    client.on("notification", ({ payload = "" }) => {
      const [writer, ...keys] = payload.split(",");
      if (writer !== this.#writer) for (const listener of this.#listeners) listener(keys.map(Number));
    });
    await client.connect();
    // A pooler makes up the process id that it announces. LISTEN would stay behind on a connection that others share.
    const { rows } = await client.query("SELECT pg_backend_pid() AS pid");
    if (rows[0].pid !== (client as Client & { processID: number }).processID) {
      this.#log.info("The database is behind a pooler, so other replicas' changes are found by polling");
      this.#hangUp();
      return false;
    }
    await client.query(`LISTEN ${CHANNEL}`);
    this.#hearing = true;
    return true;
  }

  #hangUp(): void {
    this.#hearing = false;
    // A polite goodbye would wait for a database that hangs.
    this.#client?.connection.stream.destroy();
    this.#client = undefined;
  }
}
