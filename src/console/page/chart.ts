import { type Child, h, setChildren, svg } from "./dom.js";
import { type Tone, time } from "./parts.js";

export interface Series {
  name: string;
  tone: Tone;
  values: (number | undefined)[];
  /** For the whole range. */
  overall: number | undefined;
}

export interface Chart {
  title: string;
  /** Says what one step stands for. */
  caption: string;
  kind: "bars" | "lines";
  times: number[];
  series: Series[];
  format(value: number): string;
}

const HEIGHT = 100;
/** By chart, the time that is pointed at. It outlasts a redraw. */
const pointed = new Map<string, number | undefined>();

/** The legend gives the whole range's figures, or those of the step under the pointer or picked by the arrow keys. */
export function chart({ title, caption, kind, times, series, format }: Chart): HTMLElement {
  const at = (step: number): number[] => series.map(({ values }) => values[step] ?? 0);
  const heights = times.map((_, step) => (kind === "bars" ? sum(at(step)) : Math.max(0, ...at(step))));
  const top = roundUp(Math.max(...heights));
  const y = (value: number): number => HEIGHT * (1 - value / top);
  const legend = h("p.row.small.legend");
  const cursor = svg("rect", { class: "cursor", height: HEIGHT });

  function point(step: number): void {
    const when = times[step];
    pointed.set(title, when);
    cursor.setAttribute("x", String(step));
    cursor.setAttribute("width", when === undefined ? "0" : "1");
    const keys = series.map(({ name, tone, values, overall }) => {
      const value = when === undefined ? overall : values[step];
      return h(`span.key.${tone}`, {}, `${name} `, h("b", {}, value === undefined ? "–" : format(value)));
    });
    setChildren(legend, keys, series.length === 0 ? "None in this range" : time(when));
  }

  function keydown(event: Event): void {
    const last = times.length - 1;
    const step = times.indexOf(pointed.get(title) ?? -1);
    const moves: Record<string, number> = {
      ArrowLeft: step < 0 ? last : step - 1,
      ArrowRight: step + 1,
      Home: 0,
      End: last,
    };
    const next = moves[(event as KeyboardEvent).key];
    if (next === undefined) return;
    event.preventDefault();
    legend.ariaLive = "polite";
    point(Math.min(Math.max(next, 0), last));
  }

  function pointermove(event: Event): void {
    const { left, width } = plot.getBoundingClientRect();
    point(Math.floor((((event as PointerEvent).clientX - left) / width) * times.length));
  }

  const grid = svg("path", {
    class: "grid",
    d: [0, HEIGHT / 2, HEIGHT].map((at) => `M0 ${at}H${times.length}`).join(""),
  });
  const frame = {
    viewBox: `0 0 ${times.length} ${HEIGHT}`,
    preserveAspectRatio: "none",
    tabindex: 0,
    "data-key": title,
  };
  const label = { role: "img", "aria-label": `${title}. The arrow keys move through time.` };
  const listeners = { keydown, pointermove, pointerleave: () => point(-1) };
  const marks = kind === "bars" ? bars(series, y) : series.map((each) => line(each, y));
  const plot = svg("svg", { ...frame, ...label, ...listeners }, grid, cursor, marks);
  point(times.indexOf(pointed.get(title) ?? -1));

  const yLabels = [top, top / 2, 0].map((value) => h("span", {}, format(value)));
  const xLabels = [time(times[0]), time(times[times.length >> 1]), h("span", {}, "now")];
  return h(
    "section.panel",
    {},
    h("div.spread", {}, h("h2", {}, title), h("span.small", {}, caption)),
    legend,
    h("div.chart.small", {}, h("div.y-axis", {}, yLabels), plot, h("div.x-axis", {}, xLabels)),
  );
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** To a round figure whose half is round too. */
function roundUp(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  return unit * ([2, 4, 6, 8].find((factor) => factor * unit >= value) ?? 10);
}

function bars(series: Series[], y: (value: number) => number): Child {
  const stacked: number[] = [];
  return series.map(({ tone, values }) =>
    values.map((value, step) => {
      if (!value) return undefined;
      const base = stacked[step] ?? 0;
      stacked[step] = base + value;
      // One refusal among thousands of requests must still show.
      const height = Math.max(y(base) - y(base + value), 1);
      return svg("rect", { class: tone, x: step + 0.14, width: 0.72, y: y(base) - height, height });
    }),
  );
}

/** A step without a value breaks the line, and a lone value is a dot. */
function line({ tone, values }: Series, y: (value: number) => number): Child {
  const moves = values.map((value, step) => {
    if (value === undefined) return "";
    return `${values[step - 1] === undefined ? "M" : "L"}${step + 0.5} ${y(value)}h0`;
  });
  return svg("path", { class: tone, d: moves.join("") });
}
