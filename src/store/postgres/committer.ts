import { hasCode } from "../../protocol/errors.js";
import type { Writer } from "../assemble.js";
import { auditOf, type Committer, sizeOf, type TaskWrite, type WriteResult } from "../database.js";
import { GroupCommit } from "../group-commit.js";
import { toTaskRow } from "../rows.js";

import { COMMIT, type Committed, encodeBatch, type Refused, subjectsOf } from "./batch.js";
import type { Connections } from "./connections.js";
import type { PostgresDatabase } from "./database.js";
import type { Hints } from "./hints.js";

export class PostgresCommitter implements Committer {
  readonly #db: PostgresDatabase;
  readonly #connection: Connections;
  readonly #hints: Hints;
  readonly #writer: Writer;
  readonly #queue = new GroupCommit((writes: TaskWrite[]) => this.#commitBatch(writes), { subjectsOf });
  #batch = 0;

  constructor(db: PostgresDatabase, connection: Connections, hints: Hints, writer: Writer) {
    this.#db = db;
    this.#connection = connection;
    this.#hints = hints;
    this.#writer = writer;
  }

  get pollMs(): number {
    return this.#hints.pollMs;
  }

  onChange(listener: (keys: readonly number[]) => void): () => void {
    return this.#hints.listen(listener);
  }

  commit(write: TaskWrite): Promise<WriteResult> {
    return this.#queue.add(write, sizeOf(write));
  }

  async close(): Promise<void> {
    await this.#queue.close();

    await Promise.all([this.#hints.close(), this.#connection.close()]);
  }

  async #commitBatch(writes: TaskWrite[]): Promise<WriteResult[]> {
    await this.#db.settleDoubt();
    const results = new Map<TaskWrite, WriteResult>();
    // Each pass commits, or finds at least one write to refuse.
    for (let left = writes; left.length > 0; left = left.filter((write) => !results.has(write))) {
      await this.#attempt(left, results);
    }
    return writes.map((write) => results.get(write));
  }

  async #attempt(writes: TaskWrite[], results: Map<TaskWrite, WriteResult>): Promise<void> {
    const changes = writes.filter((write) => write.kind === "change");
    const creates = writes.filter((write) => write.kind === "create");
    const audit = this.#writer.chain.link(writes.map(auditOf).filter((record) => record !== undefined));
    const answer = await this.#send(encodeBatch(changes, creates, audit));

    if ("accepted" in answer) {
      const accepted = new Set(answer.accepted);
      for (const [index, write] of changes.entries()) if (!accepted.has(index + 1)) results.set(write, undefined);
      for (const found of answer.duplicates) {
        results.set(creates[found.n - changes.length - 1] as TaskWrite, { existing: toTaskRow(found), by: found.by });
      }
      return;
    }
    this.#writer.chain.committed(audit);
    for (const write of writes) results.set(write, undefined);
    for (const [i, write] of changes.entries())
      results.set(write, (answer.afters[i] as number) + write.change.events.length);
    for (const [i, write] of creates.entries()) results.set(write, { key: answer.keys[changes.length + i] as number });
    this.#hints.send(changes.map(({ change }) => change.key));
    if (answer.due) queueMicrotask(this.#writer.webhooksDue);
  }

  async #send(values: unknown[]): Promise<Committed | Refused> {
    const batch = ++this.#batch;
    let sent = false;
    try {
      const { rows } = await this.#connection.use((client) => {
        sent = true;
        return client.query(COMMIT, [this.#writer.key, batch, ...values]);
      });
      return rows[0].answer;
    } catch (error) {
      if (sent && hasCode(error, "UNAVAILABLE")) {
        this.#writer.chain.restart();
        this.#db.doubt(this.#writer.key, batch);
      }
      throw error;
    }
  }
}
