// Each fault strikes, lasts a while, and is repaired before it returns.

import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Link } from "./link.js";
import type { Cluster } from "./postgres-cluster.js";
import type { Random } from "./random.js";
import type { Replica } from "./replica.js";

export const LEASE_MS = 1000;

export type Faults = Record<string, (random: Random) => Promise<void>>;

async function killAndRestart(replica: Replica): Promise<void> {
  await replica.kill();
  await replica.start();
}

export function postgresFaults(replicas: readonly Replica[], links: readonly Link[], cluster: Cluster): Faults {
  async function holdThenCut(random: Random, holding: Link["holding"]): Promise<void> {
    const link = random.pick(links);
    link.holding = holding;
    await sleep(random.between(100, 600));
    const deliver = link.cut();
    await sleep(random.between(0, 400));
    await deliver();
  }

  return {
    "kill -9": (random) => killAndRestart(random.pick(replicas)),
    async "SIGSTOP past the lease"(random) {
      const replica = random.pick(replicas);
      replica.signal("SIGSTOP");
      await sleep(LEASE_MS + random.between(400, 1000));
      replica.signal("SIGCONT");
    },
    "connections dropped, answers lost": (random) => holdThenCut(random, "answers"),
    "connections dropped, requests late": (random) => holdThenCut(random, "requests"),
    async "database crash and restart"(random) {
      await cluster.halt();
      await sleep(random.between(0, 1.5 * LEASE_MS));
      await cluster.start();
    },
  };
}

export function sqliteFaults(replica: Replica, path: string): Faults {
  /** A limit inside the journal also tears a commit in the middle. */
  async function fillDisk(random: Random): Promise<void> {
    replica.limitFiles(random.pick([0, statSync(`${path}-wal`).size + random.between(0, 50_000)]));
    await sleep(random.between(300, 1.5 * LEASE_MS));
  }

  return {
    "kill -9": () => killAndRestart(replica),
    async "full disk"(random) {
      await fillDisk(random);
      replica.limitFiles("unlimited");
    },
    async "kill -9 on a full disk"(random) {
      await fillDisk(random);
      await killAndRestart(replica);
    },
  };
}
