import { type Command, Option } from "commander";
import { ALERT_TYPES, type AlertRecord, type AlertType } from "../../audit/alert.js";
import { acknowledgeAlert, storedAlerts } from "../../audit/alert-store.js";
import { operatorRecord } from "../../audit/operator-record.js";
import { badConfiguration } from "../../protocol/errors.js";
import { safeLine } from "../../protocol/terminal-text.js";
import type { Store } from "../../store/contract.js";
import { wholeNumber } from "../flags.js";
import { type Format, note, outputOption, print, printJson } from "../output.js";
import { storeOption, withStore } from "../store-flag.js";
import { moment } from "../time-flag.js";

interface Flags {
  store: string;
  type?: AlertType;
  since?: number;
  open?: boolean;
  limit: number;
  ack?: string[];
  output: Format;
}

export function register(program: Command): void {
  program
    .command("alerts")
    .description("list security alerts, newest first, or acknowledge them")
    .addOption(storeOption().makeOptionMandatory())
    .addOption(new Option("--type <type>", "only alerts of this type").choices(ALERT_TYPES))
    .option("--since <time>", "only those raised since a date, or since a length of time ago such as 2h", moment)
    .option("--open", "only those that nobody has acknowledged")
    .option("--limit <count>", "the most to list", wholeNumber(1), 1000)
    .option("--ack <ids...>", "acknowledge these alerts, and list nothing")
    .addOption(outputOption())
    .action((flags: Flags) =>
      withStore(flags.store, (store) => (flags.ack ? acknowledge(store, flags.ack) : list(store, flags))),
    );
}

async function acknowledge(store: Store, ids: readonly string[]): Promise<void> {
  for (const id of ids) {
    if (!(await acknowledgeAlert(store.entries, id))) {
      throw badConfiguration(`No alert has the id ${safeLine(id)}. \`legate alerts\` shows the ids.`);
    }
    await store.audit.append(operatorRecord("AcknowledgeAlert", id));
    print(`Acknowledged ${id}`);
  }
}

async function list(store: Store, { type, since = 0, open, limit, output }: Flags): Promise<void> {
  const alerts: AlertRecord[] = [];
  for await (const alert of storedAlerts(store.entries)) {
    if (Date.parse(alert.ts) < since) break;
    if ((type && alert.type !== type) || (open && alert.acknowledged_ts)) continue;
    if (alerts.length === limit) {
      note(`These are the newest ${limit}. Raise --limit for more.`);
      break;
    }
    alerts.push(alert);
  }
  if (output === "json") printJson(alerts);
  else if (output === "jsonl") for (const alert of alerts) printJson(alert, output);
  else if (alerts.length === 0) note("No alerts.");
  else print(alerts.map(describe).join("\n\n"));
}

function describe({ id, ts, type, count, message, action, acknowledged_ts }: AlertRecord): string {
  const marks = [count > 1 && `${count} times`, acknowledged_ts && "acknowledged", `id ${id}`].filter(Boolean);
  return [`${ts}  ${type}  (${marks.join(", ")})`, message, action].map(safeLine).join("\n  ");
}
