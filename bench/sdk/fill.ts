import { randomUUID } from "node:crypto";
import { Task } from "@a2a-js/sdk";
import { ServerCallContext } from "@a2a-js/sdk/server";
import { DatabaseTaskStore } from "@a2a-js/sdk/server/database";
import { payload } from "../calls.js";
import { subjectOf } from "../issuer.js";
import { openDatabase } from "./database.js";

/**
 * Stores what `count` echoed sends would, through the SDK's own store and in one transaction, since sending them
 * would take minutes. Task `n` belongs to caller `n % callers`. Gives the tasks' ids.
 */
export async function fillSdkStore(location: string, count: number, callers: number): Promise<string[]> {
  const ids = Array.from({ length: count }, () => randomUUID());
  const database = await openDatabase(location, "FULL");
  await database.transaction().execute(async (transaction) => {
    const store = new DatabaseTaskStore(transaction);
    for (const [n, id] of ids.entries()) {
      const parts = [{ text: payload(n) }];
      const contextId = randomUUID();
      const task = Task.fromJSON({
        id,
        contextId,
        status: { state: "TASK_STATE_COMPLETED", timestamp: new Date().toISOString() },
        artifacts: [{ artifactId: randomUUID(), parts }],
        history: [{ messageId: randomUUID(), taskId: id, contextId, role: "ROLE_USER", parts }],
      });
      const user = { isAuthenticated: true, userName: subjectOf(n % callers) };
      await store.save(task, new ServerCallContext({ user }));
    }
  });
  await database.destroy();
  return ids;
}
