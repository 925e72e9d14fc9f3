import { once } from "node:events";
import { readFile } from "node:fs/promises";
import type { Command } from "commander";
import { type AuditFilter, auditPages, followAudit, recordOf } from "../../audit/records.js";
import { safeLine } from "../../protocol/terminal-text.js";
import type { AuditRow } from "../../store/audit-contract.js";
import { repeated, wholeNumber } from "../flags.js";
import { outputOption, print } from "../output.js";
import { storeOption, withStore } from "../store-flag.js";
import { moment } from "../time-flag.js";

interface Flags {
  store: string;
  caller?: string;
  task?: string;
  since?: number;
  until?: number;
  refused?: boolean;
  output: "text" | "json" | "jsonl";
}

/** Every exported line has these, so that a reader can rely on one shape. */
const ALWAYS = {
  ts: null,
  direction: null,
  caller: null,
  callee: null,
  method: null,
  outcome: null,
  task_id: null,
  session_id: null,
  auth_scheme: null,
  tenant: null,
  on_behalf_of: null,
  message_sha256: null,
  content_type_tags: [],
  outbound_urls: [],
  trace_id: null,
};

export function register(program: Command): void {
  const audit = program.command("audit").description("export, follow and verify the audit log");
  const filtered = (name: string): Command =>
    audit
      .command(name)
      .addOption(storeOption().makeOptionMandatory())
      .option("--caller <name>", "only this caller's records")
      .option("--task <id>", "only this task's records")
      .option("--since <time>", "from a date or time, or from a length of time ago such as 2h", moment)
      .option("--until <time>", "up to a date or time, or to a length of time ago", moment)
      .option("--refused", "only the requests that did not succeed");

  filtered("export")
    .description("print the records, oldest first")
    .addOption(outputOption(["jsonl", "text"]))
    .action((flags: Flags) => withStore(flags.store, ({ audit }) => show(auditPages(audit, filterOf(flags)), flags)));

  filtered("tail")
    .description("print the latest records, then each new one")
    .option("-n, --lines <count>", "how many earlier records to start with", wholeNumber(0, 100_000), 10)
    .addOption(outputOption(["jsonl", "text"]).default(process.stdout.isTTY ? "text" : "jsonl"))
    .action((flags: Flags & { lines: number }) =>
      withStore(flags.store, ({ audit }) => show(followAudit(audit, filterOf(flags), flags.lines), flags)),
    );

  filtered("verify")
    .description("check every chain; exits 1 if one is broken. Filters only count the records that match")
    .option("--checkpoint <file>", "a server's log, or any file with checkpoints in it; repeats", repeated)
    .option("--jwks <file>", "the public keys that signed the checkpoints, in place of the store's")
    .addOption(outputOption(["text", "json"]))
    .action(async ({ checkpoint, jwks, ...flags }: Flags & { checkpoint?: string[]; jwks?: string }) => {
      const { verify } = await import("../audit-verify.js");
      const keySet = jwks === undefined ? undefined : await readFile(jwks);
      const options = { files: checkpoint, keySet, filter: filterOf(flags), json: flags.output === "json" };
      await withStore(flags.store, (store) => verify(store, options));
    });

  audit
    .command("checkpoint")
    .description("print a signed checkpoint of the log as it is now")
    .addOption(storeOption().makeOptionMandatory())
    .action(async (flags: Flags) => {
      const { printCheckpoint } = await import("../audit-verify.js");
      await withStore(flags.store, printCheckpoint);
    });
}

function filterOf({ caller, task, since, until, refused }: Flags): AuditFilter {
  return { caller, taskId: task, since, until, outcome: refused ? "refused" : undefined };
}

async function show(pages: AsyncIterable<AuditRow[]>, { output }: Flags): Promise<void> {
  for await (const page of pages) {
    if (page.length > 0) print(page.map(output === "text" ? textLine : jsonLine).join("\n"));
    if (process.stdout.writableNeedDrain) await once(process.stdout, "drain");
  }
}

function jsonLine(row: AuditRow): string {
  const { writer, seq, mac, json } = row;
  return JSON.stringify({ ...ALWAYS, ...(recordOf(row) ?? { unreadable: json }), chain: { writer, seq, mac } });
}

function textLine(row: AuditRow): string {
  const record = recordOf(row);
  if (!record) return safeLine(`Record ${row.seq} of writer ${row.writer} is unreadable`);
  const { ts, caller, on_behalf_of, callee, method, outcome, count, task_id } = record;
  const parties = `${caller}${on_behalf_of ? ` for ${on_behalf_of}` : ""} -> ${callee}`;
  const fields = [ts, parties, method, outcome, count && `x${count}`, task_id && `task ${task_id}`];
  return safeLine(fields.filter(Boolean).join("  "));
}
