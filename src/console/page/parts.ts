import { type Child, h } from "./dom.js";
import { act, type Query, queryString } from "./server.js";
import type { Action } from "./shapes.js";

/** What the address says after the section's name. `signal` aborts when the view is left. */
export interface Place {
  query: Record<string, string>;
  signal: AbortSignal;
}

export type Tone = "good" | "warn" | "bad" | "accent" | "violet" | "teal" | "plain";

export const STATE_TONES: Record<string, Tone> = {
  submitted: "plain",
  working: "accent",
  "input-required": "warn",
  "auth-required": "violet",
  completed: "good",
  failed: "bad",
  rejected: "teal",
  canceled: "plain",
};

export const digits = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 2 });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });

export function address(section: string, query: Query = {}): string {
  return `#${section}${queryString(query)}`;
}

export function link(section: string, query: Query, ...content: Child[]): HTMLElement {
  const href = address(section, query);
  return h("a", { href, "data-key": href }, content);
}

export function taskLink(id: string): HTMLElement {
  return link("tasks", { id }, h("code", { title: id }, id.slice(0, 8)));
}

export function heading(title: Child, ...beside: Child[]): HTMLElement {
  return h("div.spread", {}, h("h1", {}, title), beside);
}

/** Links that set one parameter. The first value is the default. */
export function choices(section: string, name: string, current: string | undefined, labels: string[][]): HTMLElement {
  const chosen = current ?? labels[0]?.[0];
  const links = labels.map(([value, label]) => {
    const href = address(section, { [name]: value });
    return h("a", { href, "data-key": href, "aria-current": value === chosen && "true" }, label);
  });
  return h("div.choices", { role: "group", "aria-label": name }, links);
}

export function pill(tone: Tone, text: Child): HTMLElement {
  return h(`span.pill.${tone}`, {}, text);
}

export function statePill(state: string): HTMLElement {
  return pill(STATE_TONES[state] ?? "plain", state);
}

export function outcomePill(outcome = "unreadable"): HTMLElement {
  return pill(outcome === "ok" ? "good" : "bad", words(outcome));
}

/** `TASK_NOT_FOUND` as `task not found`. */
export function words(code: string): string {
  return String(code).toLowerCase().replaceAll("_", " ");
}

export function count(value: number): string {
  return value.toLocaleString();
}

export function duration(ms: number): string {
  if (ms < 1000) return `${digits.format(ms)} ms`;
  return ms < 120_000 ? `${digits.format(ms / 1000)} s` : `${count(Math.round(ms / 60_000))} min`;
}

export function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** In local time, with the date unless that is today's. */
export function time(value: string | number | undefined): Child {
  const date = new Date(value ?? Number.NaN);
  if (Number.isNaN(date.getTime())) return undefined;
  const format = date.toDateString() === new Date().toDateString() ? clock : calendar;
  return h("time", { datetime: date.toISOString(), title: date.toISOString() }, format.format(date));
}

export function table(headings: Child[], rows: (Child[] | HTMLElement)[]): HTMLElement {
  const head = headings.map((text) => h("th", { scope: "col" }, text));
  const body = rows.map((cells) => (Array.isArray(cells) ? tableRow(cells) : cells));
  return h("div.table", {}, h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)));
}

export function tableRow(cells: Child[]): HTMLElement {
  const columns = cells.map((cell) => h("td", { title: typeof cell === "string" && cell.length > 30 && cell }, cell));
  return h("tr", {}, columns);
}

export function facts(pairs: [string, Child][]): HTMLElement {
  const known = pairs.filter(([, value]) => value !== undefined);
  const items = known.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value)));
  return h("dl.facts", {}, items);
}

export function empty(title: string, explanation: string): HTMLElement {
  return h("div.panel.empty", {}, h("h2", {}, title), h("p.muted", {}, explanation));
}

export function pager(section: string, query: Query, next: string | undefined): Child {
  const first = query.from !== undefined && link(section, { ...query, from: undefined }, "← First page");
  const later = next !== undefined && link(section, { ...query, from: next }, "Next page →");
  return (first || later) && h("p.spread", {}, first || h("span"), later);
}

export function actionButton(tag: string, label: string, action: Action, query: Query, done?: string): HTMLElement {
  const button = h(tag, { type: "button", "data-key": action + queryString(query), click }, label);
  async function click(): Promise<void> {
    // A disabled button would drop the focus.
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    await act(action, query, done);
    button.ariaDisabled = null;
  }
  return button;
}
