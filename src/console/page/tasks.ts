import { auditTable } from "./audit.js";
import { type Child, h } from "./dom.js";
import {
  choices,
  duration,
  empty,
  facts,
  heading,
  link,
  outcomePill,
  type Place,
  pager,
  plural,
  STATE_TONES,
  statePill,
  table,
  taskLink,
  time,
} from "./parts.js";
import { live } from "./server.js";
import type { ChainNode, Readings, TaskLine, TimelineItem } from "./shapes.js";

const FILTERS = [
  ["", "All"],
  ...Object.keys(STATE_TONES).map((state) => [
    state,
    state.replace(/^./, (first) => first.toUpperCase()).replace("-", " "),
  ]),
];
const ROLES: Record<ChainNode["role"], string> = {
  principal: "On behalf of",
  caller: "Caller",
  agent: "Agent",
  peer: "Called",
};

export function tasks({ query, signal }: Place): Child {
  if (query.id) return [link("tasks", {}, "← Tasks"), live("task", { query, everyMs: 1000, signal }, taskDetail)];
  const none = empty("No tasks", query.state ? "None is in this state." : "They appear here as agents get messages.");
  return [
    heading("Tasks", choices("tasks", "state", query.state, FILTERS)),
    live("tasks", { query, everyMs: 1500, signal }, ({ items, next }) => [
      items.length === 0
        ? none
        : table(["Task", "State", "Agent", "Skill", "Owner", "Tenant", "Updated"], items.map(taskRow)),
      pager("tasks", query, next),
    ]),
  ];
}

function taskRow({ id, state, agent, skill, owner, tenant, updatedAt }: TaskLine): Child[] {
  return [taskLink(id), statePill(state), agent, skill, owner, tenant, time(updatedAt)];
}

function taskDetail({ task, timeline, chain, audit }: Readings["task"]): Child {
  const about = facts([
    ["Agent", task.agent],
    ["Skill", task.skill],
    ["Owner", task.tenant === undefined ? task.owner : `${task.owner} of ${task.tenant}`],
    ["Turns", task.turn],
    ["Context", h("code", {}, task.contextId)],
  ]);
  const start = Date.parse(timeline.find((item) => item.time)?.time ?? "");
  const items = timeline.map((item) => timelineItem(item, start));
  const events = h("section.panel", {}, h("h2", {}, "Timeline"), h("ol.timeline", {}, items));
  const parties = chain.length > 0 ? chainList(chain) : h("p.muted", {}, "This task's audit records were pruned.");
  return [
    h("div.row", {}, h("h1", {}, `Task ${task.id}`), statePill(task.state)),
    h("div.panel", {}, about),
    h("div.halves", {}, events, h("section.panel", {}, h("h2", {}, "Delegation chain"), parties)),
    h("div.spread", {}, h("h2", {}, "Audit records"), link("audit", { task: task.id }, "Search them")),
    auditTable(audit),
  ];
}

function timelineItem({ kind, title, text, time: when, chunks = 0 }: TimelineItem, start: number): Child {
  const elapsed = Date.parse(when ?? "") - start;
  const labels: Record<TimelineItem["kind"], Child> = {
    message: h("b", {}, "Message from the caller"),
    status: statePill(title),
    artifact: [
      h("b", {}, "Artifact"),
      title && h("code", {}, title),
      chunks > 1 && h("span.small", {}, plural(chunks, "chunk")),
    ],
    gap: h("span.muted", {}, title),
  };
  return h(
    `li.${(kind === "status" && STATE_TONES[title]) || "plain"}`,
    {},
    h(
      "div.spread",
      {},
      h("div.row", {}, labels[kind]),
      h("span.small", {}, elapsed > 0 && `+${duration(elapsed)} · `, time(when)),
    ),
    text && h("pre", {}, text),
  );
}

function chainList(nodes: ChainNode[]): Child {
  const items = nodes.map(({ role, name, note, taskId, outcome, children }) =>
    h(
      "li",
      {},
      h("p.small", {}, ROLES[role], note && ` · ${note}`),
      h("p.row", {}, h("b", {}, name), taskId && taskLink(taskId), outcome && outcomePill(outcome)),
      children.length > 0 && chainList(children),
    ),
  );
  return h("ul.chain", {}, items);
}
