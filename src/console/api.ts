import type { AlertRecord } from "../audit/alert.js";
import { acknowledgeAlert, dismissAlert, storedAlerts } from "../audit/alert-store.js";
import { operatorRecord } from "../audit/operator-record.js";
import { readTraffic } from "../audit/traffic.js";
import { describeGivenUp } from "../engine/push/given-up.js";
import { A2AError, invalidParams } from "../protocol/errors.js";
import { stateName } from "../protocol/states.js";
import { TASK_STATES, type TaskState } from "../protocol/types.js";
import type { Store } from "../store/contract.js";
import type { ConsoleOptions } from "./console.js";
import { approveDrift, pendingDrift } from "./drift.js";
import type { Action, Page, Readings } from "./page/shapes.js";
import { auditLine, taskLine, taskView } from "./task-view.js";
import { Verifier } from "./verifier.js";

type Route<Result = unknown> = (query: URLSearchParams) => Result | Promise<Result>;

export interface Api {
  /** By method and path. */
  readonly routes: ReadonlyMap<string, Route>;
  close(): Promise<void>;
}

const PAGE = 50;
/** The badges and the card changes come from this many of the latest alerts. */
const RECENT_ALERTS = 2000;
const WEEK_MINUTES = 7 * 24 * 60;

export function openApi(store: Store, { store: { location }, lockFile, checkpointFile }: ConsoleOptions): Api {
  const { entries, overview, webhooks, audit } = store;
  const verifier = new Verifier(store, checkpointFile);
  const recentAlerts = (): Promise<AlertRecord[]> => first(RECENT_ALERTS, storedAlerts(entries), () => true);

  const readings: { [Name in keyof Readings]: Route<Readings[Name]> } = {
    async summary() {
      const recent = await recentAlerts();
      return {
        store: location,
        alerts: recent.filter(isOpen).length,
        cards: pendingDrift(recent, lockFile).length,
        webhooks: (await webhooks.givenUp({ limit: 100 })).length,
      };
    },
    async overview(query) {
      const minutes = Math.min(whole(query, "minutes") || 15, WEEK_MINUTES);
      const counts = Object.entries(await overview.openCounts());
      const open = Object.fromEntries(counts.map(([state, tasks]) => [stateName(state as TaskState), tasks]));
      return { ...(await readTraffic(entries, minutes * 60_000)), open };
    },
    async tasks(query) {
      const state = TASK_STATES.find((each) => stateName(each) === query.get("state"));
      const tasks = await overview.recent({ state, before: whole(query, "from"), limit: PAGE + 1 });
      return paged(tasks, ({ row }) => row.key, taskLine);
    },
    task: (query) => taskView(store, query.get("id") ?? ""),
    async audit(query) {
      const outcome = (["ok", "refused"] as const).find((each) => each === query.get("outcome"));
      const names = { caller: query.get("caller") ?? undefined, taskId: query.get("task") ?? undefined };
      const range = { since: whole(query, "since"), until: whole(query, "until"), after: whole(query, "from") };
      const rows = await audit.query({ ...names, ...range, outcome, descending: true, limit: PAGE + 1 });
      return paged(rows, ({ key }) => key, auditLine);
    },
    verification: () => verifier.state,
    async alerts(query) {
      const wanted = query.get("show") === "all" ? () => true : isOpen;
      const alerts = await first(PAGE + 1, storedAlerts(entries, query.get("from") ?? undefined), wanted);
      return paged(
        alerts,
        ({ id }) => id,
        (alert) => alert,
      );
    },
    cards: async () => pendingDrift(await recentAlerts(), lockFile),
    async webhooks(query) {
      const found = await webhooks.givenUp({ after: whole(query, "from"), limit: PAGE + 1 });
      return paged(
        found,
        ({ key }) => key,
        (webhook) => describeGivenUp(store, webhook),
      );
    },
  };

  const actions: Record<Action, Route> = {
    verify: () => verifier.start(),
    async acknowledge(query) {
      const id = query.get("id") ?? "";
      if (!(await acknowledgeAlert(entries, id))) throw new A2AError("INVALID_PARAMS", "There is no such alert.");
      await audit.append(operatorRecord("AcknowledgeAlert", id));
    },
    async approve(query) {
      const id = query.get("id") ?? "";
      const agentUrl = await approveDrift(await recentAlerts(), id, lockFile);
      await audit.append(operatorRecord("ApproveCard", agentUrl));
      await acknowledgeAlert(entries, id);
    },
    async dismiss(query) {
      const id = query.get("id") ?? "";
      if (!(await dismissAlert(entries, id))) throw new A2AError("INVALID_PARAMS", "There is no such alert.");
      await audit.append(operatorRecord("DismissCardChange", id));
    },
    async retry(query) {
      const key = whole(query, "key");
      if (key === undefined && !query.has("all")) throw invalidParams({ field: "key", description: "is required" });
      if ((await webhooks.retry(key)) === 0)
        throw new A2AError("INVALID_PARAMS", "That was already retried or deleted.");
      await audit.append(operatorRecord("RetryWebhook", key === undefined ? "all webhooks" : `webhook ${key}`));
    },
  };

  const routes = new Map<string, Route>();
  for (const [name, route] of Object.entries(readings)) routes.set(`GET api/${name}`, route);
  for (const [name, route] of Object.entries(actions)) routes.set(`POST api/${name}`, route);
  return { routes, close: () => verifier.close() };
}

function isOpen({ acknowledged_ts }: AlertRecord): boolean {
  return acknowledged_ts === undefined;
}

function whole(query: URLSearchParams, field: string): number | undefined {
  const value = query.get(field);
  if (value === null) return undefined;
  if (/^\d{1,15}$/.test(value)) return Number(value);
  throw invalidParams({ field, description: "must be a whole number" });
}

/** `found` has one item more than a page if there is another page. */
function paged<Found, Item>(
  found: Found[],
  keyOf: (each: Found) => string | number,
  show: (each: Found) => Item,
): Page<Item> {
  const next = found.length > PAGE ? String(keyOf(found[PAGE - 1] as Found)) : undefined;
  return { items: found.slice(0, PAGE).map((each) => show(each)), next };
}

async function first<Item>(count: number, all: AsyncIterable<Item>, wanted: (item: Item) => boolean): Promise<Item[]> {
  const items: Item[] = [];
  for await (const item of all) if (wanted(item) && items.push(item) === count) break;
  return items;
}
