import { alerts } from "./alerts.js";
import { audit } from "./audit.js";
import { cards } from "./cards.js";
import { type Child, find, h, redraw, setChildren } from "./dom.js";
import { overview } from "./overview.js";
import { count, type Place } from "./parts.js";
import { watch } from "./server.js";
import { tasks } from "./tasks.js";
import { webhooks } from "./webhooks.js";

const VIEWS = new Map<string, (place: Place) => Child>(
  Object.entries({ overview, tasks, audit, alerts, cards, webhooks }),
);

let leaving = new AbortController();

function route(): void {
  const [named = "", search] = location.hash.slice(1).split("?");
  const section = VIEWS.has(named) ? named : "overview";
  leaving.abort();
  leaving = new AbortController();
  for (const entry of document.querySelectorAll<HTMLAnchorElement>("nav a")) {
    entry.ariaCurrent = entry.hash === `#${section}` ? "page" : null;
    if (entry.ariaCurrent) document.title = `${entry.firstChild?.textContent?.trim()} · Legate`;
  }
  setChildren(find("#trouble"));
  const query = Object.fromEntries(new URLSearchParams(search));
  redraw(find("main"), VIEWS.get(section)?.({ query, signal: leaving.signal }));
  scrollTo(0, 0);
}

const theme = find("#theme") as HTMLSelectElement;
theme.value = localStorage.getItem("theme") ?? "system";
document.documentElement.dataset.theme = theme.value;
theme.addEventListener("change", () => {
  document.documentElement.dataset.theme = theme.value;
  localStorage.setItem("theme", theme.value);
});

find("#skip").addEventListener("click", () => find("main").focus());
addEventListener("hashchange", route);
route();

watch("summary", { everyMs: 2000 }, ({ store, ...waiting }) => {
  setChildren(find("#store"), h("span", { title: store }, store.replace(/^(?!postgres).*[\\/]/, "")));
  for (const [name, total] of Object.entries(waiting)) {
    setChildren(find(`#count-${name}`), total > 99 ? "99+" : total > 0 && count(total));
  }
});
