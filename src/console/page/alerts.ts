import type { AlertRecord, AlertType } from "../../audit/alert.js";
import { type Child, h } from "./dom.js";
import {
  actionButton,
  choices,
  count,
  empty,
  heading,
  link,
  type Place,
  pager,
  pill,
  type Tone,
  table,
  time,
} from "./parts.js";
import { live } from "./server.js";

const KINDS: Record<AlertType, [string, Tone]> = {
  card_drift: ["Card changed", "warn"],
  new_sensitive_skill: ["New sensitive skill", "bad"],
  cross_tenant_read: ["Cross-tenant read", "bad"],
  task_probing: ["Probing", "bad"],
  blocked_webhook: ["Webhook blocked", "warn"],
  empty_completion: ["Empty completion", "warn"],
  card_injection: ["Injection in a card", "bad"],
  stream_violation: ["Stream violation", "bad"],
  auth_failure_rate: ["Failed authentication", "warn"],
  extended_card_volume: ["Extended card volume", "warn"],
};

const FILTERS = [
  ["", "Open"],
  ["all", "All"],
];

export function alerts({ query, signal }: Place): Child {
  const none = empty("Nothing needs attention", "Probing, changed cards and broken streams would be listed here.");
  return [
    heading("Alerts", choices("alerts", "show", query.show, FILTERS)),
    live("alerts", { query, everyMs: 2000, signal }, ({ items, next }) => [
      items.length === 0 ? none : items.map(alertPanel),
      pager("alerts", query, next),
    ]),
  ];
}

export function alertSummary(latest: AlertRecord[]): Child {
  const rows = latest.map((alert) => {
    const [title, tone] = kindOf(alert);
    return [pill(tone, title), h("span.wraps", {}, alert.message), time(alert.last_ts)];
  });
  return table([link("alerts", {}, "Open alerts"), "What happened", "Last seen"], rows);
}

function kindOf({ type }: AlertRecord): [string, Tone] {
  return KINDS[type] ?? [type, "warn"];
}

/** Commands come between backticks. */
function withCode(text: string): Child {
  return text.split("`").map((piece, index) => (index % 2 === 1 ? h("code", {}, piece) : piece));
}

function alertPanel(alert: AlertRecord): Child {
  const { id, ts, last_ts, type, message, action, details = {}, acknowledged_ts } = alert;
  const [title, tone] = kindOf(alert);
  const when = h(
    "span.small",
    {},
    time(ts),
    alert.count > 1 && [` · ${count(alert.count)} times, last at `, time(last_ts)],
  );
  const leads = [
    typeof details.task_id === "string" && link("audit", { task: details.task_id }, "The task's audit records"),
    typeof details.caller === "string" && link("audit", { caller: details.caller }, "The caller's audit records"),
    (type === "card_drift" || type === "new_sensitive_skill") && link("cards", {}, "Review the change"),
  ].filter(Boolean);
  const state = acknowledged_ts
    ? h("span.small", {}, "Acknowledged at ", time(acknowledged_ts))
    : actionButton("button", "Acknowledge", "acknowledge", { id }, "The alert is acknowledged.");
  return h(
    `article.panel.marked.${acknowledged_ts ? "plain" : tone}`,
    {},
    h("div.spread", {}, h("div.row", {}, h("h2", {}, title), when), state),
    h("div", {}, h("p", {}, message), h("p.muted", {}, withCode(action))),
    leads.length > 0 && h("p.row.leads", {}, leads),
    h(
      "details",
      {},
      h("summary.small", { "data-key": id }, "Details"),
      h("pre", {}, JSON.stringify({ id, type, ...details }, null, 2)),
    ),
  );
}
