import { TASK_STATES, type TaskState } from "../protocol/types.js";
import type { OwnedTask } from "./contract.js";
import type { Database, Params } from "./database.js";
import {
  type OwnerColumns,
  STATE_CODES,
  TASK_COLUMNS,
  type TaskColumns,
  TERMINAL_CODES,
  toOwner,
  toTaskRow,
} from "./rows.js";
import { toStored } from "./stored-text.js";
import { HAS_ID } from "./task-reads.js";

export interface LocatedTask extends OwnedTask {
  createdAt: number;
}

/** Looks across owners, for operators and alerts. Nothing from here may reach a caller. */
export interface Overview {
  locate(id: string): Promise<LocatedTask | undefined>;
  /** Newest key first, hidden tasks included. `before` is a key. */
  recent(query: { state?: TaskState; before?: number; limit: number }): Promise<LocatedTask[]>;
  /** The tasks that have not ended, by state. */
  openCounts(): Promise<Partial<Record<TaskState, number>>>;
}

const COMPLETED = STATE_CODES.TASK_STATE_COMPLETED;

export function overview(db: Database): Overview {
  async function select(rest: string, params: Params): Promise<LocatedTask[]> {
    const rows = await db.read<TaskColumns & OwnerColumns & { created_at: number }>(
      `SELECT ${TASK_COLUMNS}, t.agent, t.owner_id, t.created_at FROM legate_tasks t WHERE ${rest}`,
      params,
    );
    return rows.map((columns) => ({ owner: toOwner(columns), row: toTaskRow(columns), createdAt: columns.created_at }));
  }

  return {
    locate: async (id) => (await select(HAS_ID, { id: toStored(id) }))[0],

    recent({ state, before = Number.MAX_SAFE_INTEGER, limit }): Promise<LocatedTask[]> {
      const code = state && STATE_CODES[state];
      let filter = code === undefined ? "key < @before" : `key < @before AND state = ${code}`;
      // Most tasks complete, so a scan soon finds those. The rarer states have an index.
      if (code !== undefined && code !== COMPLETED) {
        filter = `key IN (
          SELECT key FROM (SELECT key FROM legate_tasks WHERE writer IS NULL AND state <> ${COMPLETED} AND ${filter}
            ORDER BY key DESC LIMIT @limit) resting
          UNION ALL SELECT key FROM legate_tasks WHERE writer IS NOT NULL AND state = ${code} AND key + 0 < @before)`;
      }
      return select(`${filter} ORDER BY key DESC LIMIT @limit`, { before, limit });
    },

    async openCounts(): Promise<Partial<Record<TaskState, number>>> {
      const rows = await db.read<{ state: number; tasks: number }>(
        `SELECT state, sum(tasks) AS tasks FROM (
           SELECT state, tasks FROM legate_counts UNION ALL SELECT state, 1 FROM legate_tasks WHERE writer IS NOT NULL) c
         WHERE state NOT IN ${TERMINAL_CODES} GROUP BY state HAVING sum(tasks) > 0`,
      );
      return Object.fromEntries(rows.map(({ state, tasks }) => [TASK_STATES[state], tasks]));
    },
  };
}
