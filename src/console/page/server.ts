import { type Child, find, h, redraw, setChildren } from "./dom.js";
import type { Action, Readings } from "./shapes.js";

export type Query = Record<string, string | number | undefined>;

type Timer = ReturnType<typeof setTimeout>;

const NOTICE_MS = 8000;
const refreshes = new EventTarget();
let noticeTimer: Timer | undefined;

export function queryString(query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  return given.length === 0 ? "" : `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
}

async function request(method: string, path: string, query: Query, signal?: AbortSignal): Promise<string> {
  const response = await fetch(`api/${path}${queryString(query)}`, { method, signal }).catch(() => {
    throw new Error("The console is not answering. If it was stopped, start it again and open its new link.");
  });
  const text = await response.text();
  if (response.ok) return text;
  throw new Error(text);
}

/** Calls `show` with a reading, and again whenever it changes, until `signal` aborts. */
export function watch<Name extends keyof Readings>(
  name: Name,
  { query = {}, everyMs, signal }: { query?: Query; everyMs?: number; signal?: AbortSignal },
  show: (reading: Readings[Name]) => void,
): void {
  let shown: string | undefined;
  let timer: Timer | undefined;
  let latest = 0;
  let failed = false;
  async function read(): Promise<void> {
    clearTimeout(timer);
    const turn = ++latest;
    try {
      // A redraw would take away what someone is selecting, or is halfway through clicking.
      const busy = getSelection()?.type === "Range" || find("main").matches(":active");
      const idle = shown !== undefined && (document.hidden || busy);
      const json = idle ? shown : await request("GET", name, query, signal);
      if (turn !== latest || signal?.aborted) return;
      if (failed) setChildren(find("#trouble"));
      failed = false;
      if (json !== shown) show(JSON.parse(json as string));
      shown = json;
    } catch (error) {
      if (turn !== latest || signal?.aborted) return;
      failed = true;
      setChildren(find("#trouble"), (error as Error).message);
    }
    if (everyMs) timer = setTimeout(read, everyMs);
  }
  signal?.addEventListener("abort", () => clearTimeout(timer));
  if (everyMs) refreshes.addEventListener("refresh", read, { signal });
  void read();
}

/** A region that follows a reading. */
export function live<Name extends keyof Readings>(
  name: Name,
  options: Parameters<typeof watch>[1],
  draw: (reading: Readings[Name]) => Child,
): HTMLElement {
  const region = h("div.stack", { "aria-busy": "true" });
  watch(name, options, (reading) => {
    region.ariaBusy = null;
    redraw(region, draw(reading));
  });
  return region;
}

/** Says how it went, and brings every reading up to date. */
export async function act(action: Action, query: Query, done?: string): Promise<void> {
  const outcome = await request("POST", action, query).then(
    () => done,
    (error: Error) => error.message,
  );
  clearTimeout(noticeTimer);
  setChildren(find("#notice"), outcome);
  noticeTimer = setTimeout(() => setChildren(find("#notice")), NOTICE_MS);
  getSelection()?.removeAllRanges();
  refreshes.dispatchEvent(new Event("refresh"));
}
