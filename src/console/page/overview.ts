import { alertSummary } from "./alerts.js";
import { type Chart, chart, type Series, sum } from "./chart.js";
import { type Child, h } from "./dom.js";
import { choices, count, digits, duration, heading, link, type Place, STATE_TONES, type Tone, words } from "./parts.js";
import { live } from "./server.js";
import type { Readings } from "./shapes.js";

type Overview = Readings["overview"];
type Point = Overview["whole"];

const RANGES = [
  ["15", "15 min"],
  ["60", "1 hour"],
  ["1440", "24 hours"],
  ["10080", "7 days"],
];
const REFUSAL_TONES: Record<string, Tone> = {
  UNAUTHENTICATED: "bad",
  PERMISSION_DENIED: "warn",
  TASK_NOT_FOUND: "violet",
  RATE_LIMITED: "teal",
};
const compact = new Intl.NumberFormat(undefined, { notation: "compact" });

export function overview({ query: { minutes }, signal }: Place): Child {
  return [
    heading("Overview", choices("overview", "minutes", minutes, RANGES)),
    live("overview", { query: { minutes }, everyMs: 2000, signal }, (reading) => [tiles(reading), charts(reading)]),
    live("alerts", { everyMs: 2000, signal }, ({ items }) => items.length > 0 && alertSummary(items.slice(0, 4))),
  ];
}

function refused({ requests }: Point): number {
  return sum(Object.values(requests)) - (requests.ok ?? 0);
}

function tiles({ whole, open, points, stepMs }: Overview): Child {
  const requests = sum(Object.values(whole.requests));
  const { submitted = 0, working = 0, "input-required": asking = 0, "auth-required": authorizing = 0 } = open;
  const tile = (name: Child, figure: string, note: string): Child =>
    h("div.panel", {}, h("p.muted", {}, name), h("p.figure", {}, figure), h("p.small", {}, note));
  const perMinute = (requests * 60_000) / (points.length * stepMs);
  const latency = (ms: number | undefined): string => (ms === undefined ? "–" : duration(ms));
  return h(
    "div.tiles",
    {},
    tile("Requests", count(requests), `${digits.format(perMinute)} a minute`),
    tile(
      link("audit", { outcome: "refused" }, "Refused"),
      count(refused(whole)),
      `${digits.format((100 * refused(whole)) / (requests || 1))}% of requests`,
    ),
    tile("Median latency", latency(whole.p50), `99th percentile ${latency(whole.p99)}`),
    tile(link("tasks", { state: "working" }, "Running now"), count(working), `${count(submitted)} queued`),
    tile(
      link("tasks", { state: asking === 0 && authorizing > 0 ? "auth-required" : "input-required" }, "Waiting now"),
      count(asking + authorizing),
      `${count(asking)} for input, ${count(authorizing)} for authority`,
    ),
  );
}

function charts({ points, whole, stepMs }: Overview): Child {
  const series = (name: string, tone: Tone, read: (point: Point) => number | undefined): Series => {
    return { name, tone, values: points.map(read), overall: read(whole) };
  };
  const step = stepMs < 60_000 ? `${stepMs / 1000} s` : `${stepMs / 60_000} min`;
  const bars: Omit<Chart, "title" | "series"> = {
    kind: "bars",
    caption: `per ${step}`,
    times: points.map(({ time }) => time),
    format: (value) => (value < 100_000 ? count(value) : compact.format(value)),
  };
  const traffic = [series("answered", "accent", ({ requests }) => requests.ok ?? 0), series("refused", "bad", refused)];
  const latency = [series("median", "accent", ({ p50 }) => p50), series("99th percentile", "violet", ({ p99 }) => p99)];
  const states = Object.entries(STATE_TONES).map(([state, tone]) =>
    series(state, tone, (point) => point.states[state] ?? 0),
  );
  const named = Object.keys(REFUSAL_TONES);
  const refusals = [
    ...Object.entries(REFUSAL_TONES).map(([code, tone]) => series(words(code), tone, (at) => at.requests[code] ?? 0)),
    series("other", "plain", (point) => refused(point) - sum(named.map((code) => point.requests[code] ?? 0))),
  ];
  const seen = (all: Series[]): Series[] =>
    all.filter(({ overall }) => overall).sort((a, b) => (b.overall ?? 0) - (a.overall ?? 0));
  return h(
    "div.halves",
    {},
    chart({ ...bars, title: "Traffic", series: traffic }),
    chart({
      ...bars,
      title: "Latency",
      kind: "lines",
      caption: "of answered requests",
      series: latency,
      format: duration,
    }),
    chart({ ...bars, title: "Tasks that ended or paused", series: seen(states) }),
    chart({ ...bars, title: "Refusals", series: seen(refusals) }),
  );
}
