import { type Child, h } from "./dom.js";
import {
  actionButton,
  address,
  count,
  empty,
  heading,
  link,
  outcomePill,
  type Place,
  pager,
  plural,
  table,
  tableRow,
  taskLink,
  time,
} from "./parts.js";
import { live } from "./server.js";
import type { AuditLine, Verification } from "./shapes.js";

const HEADINGS = ["Time", "Caller", "Callee", "Method", "Outcome", "Task", "Record"];
/** The keys of the records that are shown in full. They outlast a redraw. */
const expanded = new Set<number>();

export function audit({ query, signal }: Place): Child {
  const instant = (local: string | undefined): number | undefined => (local ? Date.parse(local) : undefined);
  const search = { ...query, since: instant(query.since), until: instant(query.until) };
  return [
    heading("Audit"),
    live("verification", { everyMs: 1000, signal }, verdictPanel),
    searchForm(query),
    live("audit", { query: search, signal }, ({ items, next }) => [
      items.length === 0 ? empty("No record matches", "A caller and a task must be given in full.") : auditTable(items),
      pager("audit", query, next),
    ]),
  ];
}

export function auditTable(lines: AuditLine[]): Child {
  return table(HEADINGS, lines.flatMap(auditRows));
}

function auditRows({ key, writer, seq, record }: AuditLine): HTMLElement[] {
  const { ts, direction, caller, callee, method, outcome, task_id, on_behalf_of, count: times } = record;
  const whole = h("pre.wraps", {}, JSON.stringify({ ...record, chain: { writer, seq } }, null, 2));
  const below = h("tr", {}, h("td", { colspan: HEADINGS.length }, whole));
  const toggle = h("button.expander", {
    type: "button",
    "data-key": `record ${key}`,
    click: () => expand(Boolean(below.hidden)),
  });
  function expand(open: boolean): void {
    expanded[open ? "add" : "delete"](key);
    below.hidden = !open;
    toggle.ariaExpanded = String(open);
    toggle.textContent = open ? "Hide" : "Show";
  }
  expand(expanded.has(key));
  const cells = [
    time(ts),
    [link("audit", { caller }, caller), on_behalf_of && h("span.muted", {}, ` for ${on_behalf_of}`)],
    callee,
    [method, direction === "out" && h("span.muted", {}, " outbound")],
    [outcomePill(outcome), times && h("span.muted", {}, ` × ${count(times)}`)],
    typeof task_id === "string" && taskLink(task_id),
    toggle,
  ];
  return [tableRow(cells), below];
}

function searchForm(query: Place["query"]): Child {
  const input = (label: string, name: string, type = "text"): Child =>
    h("label", {}, label, h("input", { name, type, value: query[name], "data-key": name, spellcheck: "false" }));
  const options = Object.entries({ "": "Any", ok: "Answered", refused: "Refused" }).map(([value, label]) =>
    h("option", { value, selected: value === query.outcome && "" }, label),
  );
  function submit(event: Event): void {
    event.preventDefault();
    const fields = [...new FormData(event.target as HTMLFormElement)].map(([name, value]) => [name, `${value}`.trim()]);
    const before = location.hash;
    location.hash = address("audit", Object.fromEntries(fields));
    // The same search again shows what has been added since.
    if (location.hash === before) dispatchEvent(new Event("hashchange"));
  }
  return h(
    "form.filters",
    { role: "search", submit },
    input("Caller", "caller"),
    input("Task id", "task"),
    input("From", "since", "datetime-local"),
    input("Until", "until", "datetime-local"),
    h("label", {}, "Outcome", h("select", { name: "outcome", "data-key": "outcome" }, options)),
    h("button.primary", { "data-key": "search" }, "Search"),
  );
}

function verdictPanel({ running, checked, verdict, error, endedAt }: Verification): Child {
  const panel = (tone: string, title: string, note: Child, ...rest: Child[]): Child => {
    const again = actionButton("button", "Verify again", "verify", {});
    const summary = h("div.row", {}, h("h2.verdict", {}, title), h("span.muted", {}, note));
    return h(`section.panel.marked.${tone}`, { "aria-label": "Verdict" }, h("div.spread", {}, summary, again), rest);
  };
  if (running) return panel("plain", "Verifying the chain…", `${plural(checked, "record")} so far`);
  if (!verdict) return panel("warn", "The chain could not be verified", error);
  const { ok, records, writers, checkpoints, faults, faultCount, unchecked } = verdict;
  const scope = [plural(records, "record"), plural(writers, "writer"), plural(checkpoints, "checkpoint")].join(", ");
  return panel(
    ok ? "good" : "bad",
    ok ? "The chain is intact" : "The chain is broken",
    [`${scope}, as of `, time(endedAt)],
    faults.length > 0 &&
      h(
        "ul",
        {},
        faults.slice(0, 10).map(({ message }) => h("li", {}, message)),
      ),
    faultCount > 10 && h("p", {}, `There are ${count(faultCount)} faults in all. Run legate audit verify for more.`),
    unchecked.map((limit) => h("p.small", {}, limit)),
  );
}
