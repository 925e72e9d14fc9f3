// One replica of a fault run. Arguments: the store, the port, the lease in milliseconds, and a bug to plant.

import { writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import {
  dangerouslyAllowAnyone,
  defineAgent,
  type SkillResult,
  type StoreProvider,
  serve,
  storeAt,
  type TaskContext,
} from "a2a-legate";
import type { Script } from "./history.js";

const [location = "", port, leaseMs, bug] = process.argv.slice(2);

async function run(task: TaskContext): Promise<SkillResult> {
  // A pipe keeps this line even if the process is killed the moment after.
  writeSync(1, `started ${task.id} ${task.turn}\n`);
  const { chunks, gapMs, asks }: Script = JSON.parse(task.input.text);
  const artifact = task.artifact(`turn ${task.turn}`);
  for (let chunk = 0; chunk < chunks; chunk++) {
    await artifact.write(`${chunk},`);
    await sleep(gapMs, undefined, { signal: task.signal });
  }
  return asks ? task.needInput("And then?") : undefined;
}

/** The planted bug: the end of a turn is acknowledged as if it had been committed, and is never written. */
function acknowledgingEarly(real: StoreProvider): StoreProvider {
  return {
    location: real.location,
    async open(options) {
      const store = await real.open(options);
      const { change } = store.tasks;
      store.tasks.change = async (owner, write) => {
        const skipped = write.lease === "release" && write.seq !== undefined && write.key % 2 === 0;
        return skipped ? (write.seq as number) + write.events.length : change(owner, write);
      };
      return store;
    },
  };
}

const agent = defineAgent({
  name: "Chaos",
  description: "Counts slowly, so that faults strike in the middle of its work",
  auth: dangerouslyAllowAnyone,
  store: bug === "early-ack" ? acknowledgingEarly(storeAt(location)) : storeAt(location),
  route: ({ message }) => (message.metadata?.resumable ? "resumable" : "once"),
  skills: {
    once: { description: "Must never run a turn twice", run },
    resumable: { description: "May run a turn again", resumable: true, run },
  },
});
await serve(agent, { port: Number(port), limits: { leaseMs: Number(leaseMs) } });
process.on("disconnect", () => process.exit());
process.send?.("serving");
