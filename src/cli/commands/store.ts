import type { Command } from "commander";
import { defaultLog } from "../../audit/log.js";
import { operatorRecord } from "../../audit/operator-record.js";
import { badConfiguration } from "../../protocol/errors.js";
import type { OpenOptions, Owner, Store, StoreProvider } from "../../store/contract.js";
import type { Progress } from "../../store/maintenance/progress.js";
import { postgres, storeAt } from "../../store/providers.js";
import { duration } from "../flags.js";
import { type Format, note, outputOption, print, printJson, printTable, showProgress } from "../output.js";
import { interruptible } from "../shutdown.js";
import { storeOption, withStore } from "../store-flag.js";

interface Flags {
  store: string;
  agent?: string;
}

export function register(program: Command): void {
  const group = program.command("store").description("prune, erase, back up, copy and re-seal a store");
  const command = (usage: string, description: string): Command =>
    group.command(usage).description(description).addOption(storeOption().makeOptionMandatory());

  command("owners", "list who has tasks")
    .addOption(outputOption(["text", "jsonl"]))
    .action(owners);
  command("prune", "delete tasks that ended long ago")
    .requiredOption("--older-than <time>", "how long ago they ended, such as 30d", age)
    .option("--agent <id>", "only this agent's")
    .action(prune);
  command("prune-audit", "delete the oldest audit records; the rest still verifies")
    .requiredOption("--older-than <time>", "their age, such as 400d", age)
    .action(pruneAuditLog);
  command("erase", "delete all the tasks of one owner")
    .requiredOption("--owner <id>", "as `legate store owners` prints it")
    .option("--agent <id>", "only with this agent")
    .action(erase);
  command("backup <path>", "write a consistent copy of a SQLite store, while it is in use").action(backup);
  command("copy <url>", "copy a SQLite store into an empty PostgreSQL database").action(copy);
  command("reseal", "seal everything under the first secret of LEGATE_SECRET").action(resealAll);
}

/** Elsewhere a bare number is seconds. Here that slip would delete nearly everything. */
function age(value: string): number {
  if (/\d$/.test(value)) throw badConfiguration(`--older-than needs a unit, as in ${value}d.`);
  return duration(value);
}

function progress(what: string): Progress {
  return { onProgress: (done, total) => showProgress(`${what}: ${done}${total === undefined ? "" : ` of ${total}`}`) };
}

async function owners({ store, output }: Flags & { output: Format }): Promise<void> {
  const { listOwners } = await import("../../store/maintenance/deletion.js");
  const rows = [["AGENT", "OWNER", "TASKS"]];
  await withStore(store, async (opened) => {
    for await (const { owner, tasks } of listOwners(opened)) {
      if (output === "jsonl") printJson({ agent: owner.agent, owner: owner.id, tasks }, output);
      else rows.push([owner.agent, owner.id, String(tasks)]);
    }
  });
  if (output === "text") printTable(rows);
}

async function prune({ store, agent, olderThan }: Flags & { olderThan: number }): Promise<void> {
  const { pruneTasks } = await import("../../store/maintenance/deletion.js");
  await withStore(store, async (opened) => {
    await opened.audit.append(operatorRecord("store prune", agent ?? "store"));
    const count = await pruneTasks(opened, { before: Date.now() - olderThan, agent, ...progress("Tasks deleted") });
    print(`Tasks deleted: ${count}`);
  });
}

async function pruneAuditLog({ store, olderThan }: Flags & { olderThan: number }): Promise<void> {
  const { pruneAudit } = await import("../../store/maintenance/prune-audit.js");
  await withStore(store, async (opened) => {
    await opened.audit.append(operatorRecord("store prune-audit", "store"));
    const count = await pruneAudit(opened, { before: Date.now() - olderThan, ...progress("Audit records deleted") });
    print(`Audit records deleted: ${count}`);
  });
}

async function erase({ store, agent, owner: id }: Flags & { owner: string }): Promise<void> {
  const { eraseOwner, listOwners } = await import("../../store/maintenance/deletion.js");
  await withStore(store, async (opened) => {
    const found: Owner[] = [];
    for await (const { owner } of listOwners(opened)) {
      if (owner.id === id && owner.agent === (agent ?? owner.agent)) found.push(owner);
    }
    if (found.length === 0) throw badConfiguration("That owner has no tasks. `legate store owners` lists who has.");
    let count = 0;
    for (const owner of found) {
      await opened.audit.append(operatorRecord("store erase", owner.agent));
      count += await eraseOwner(opened, owner, progress("Tasks deleted"));
    }
    print(`Tasks deleted: ${count}`);
  });
}

async function backup(path: string, { store }: Flags): Promise<void> {
  const { backUp } = await import("../../store/maintenance/backup.js");
  const { keyFile } = await withStore(store, (opened) =>
    interruptible((signal) => backUp(opened, path, { signal, ...progress("Pages copied") })),
  );
  print(`Backed up to ${path}`);
  const secrets = [keyFile && `${keyFile} beside it`, process.env.LEGATE_SECRET && "today's LEGATE_SECRET"];
  note(`To open it, keep ${secrets.filter(Boolean).join(" and ")}.`);
}

async function copy(url: string, { store }: Flags): Promise<void> {
  const { copyToPostgres } = await import("../../store/maintenance/copy.js");
  await withStore(store, (from) =>
    withOpen(postgres(url), {}, async (to) => {
      print(`Rows copied: ${await copyToPostgres(from, to, progress("Rows copied"))}`);
    }),
  );
}

async function resealAll({ store }: Flags): Promise<void> {
  const { reseal } = await import("../../store/maintenance/reseal.js");
  await withOpen(storeAt(store), { existing: true, rotating: true }, async (opened) => {
    print(`Values sealed again: ${await reseal(opened, progress("Values sealed again"))}`);
    await opened.audit.append(operatorRecord("store reseal", "store"));
  });
  note("The store now needs only the first secret. Backups from before still need the older ones.");
}

async function withOpen(
  provider: StoreProvider,
  options: Omit<OpenOptions, "log">,
  use: (store: Store) => Promise<void>,
): Promise<void> {
  const opened = await provider.open({ log: defaultLog(), ...options });
  await use(opened).finally(() => opened.close());
}
