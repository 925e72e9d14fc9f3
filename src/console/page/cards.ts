import { type Child, h } from "./dom.js";
import { actionButton, empty, heading, type Place, pill, type Tone, time } from "./parts.js";
import { live } from "./server.js";
import type { Drift } from "./shapes.js";

const KINDS: Record<string, [string, Tone]> = {
  endpoint: ["endpoint", "bad"],
  security: ["security", "bad"],
  keys: ["signing keys", "bad"],
  new_skill: ["new skill", "warn"],
};

export function cards({ signal }: Place): Child {
  const none = empty("No change waits for approval", "When a peer's card differs from its pin, the diff appears here.");
  return [
    heading("Card changes"),
    live("cards", { everyMs: 2000, signal }, (drifts) => (drifts.length === 0 ? none : drifts.map(driftPanel))),
  ];
}

function driftPanel({ id, ts, agentUrl, refused, changes, lockFile, obstacle }: Drift): Child {
  const title = [
    h("h2", {}, agentUrl),
    refused && pill("bad", "refused until approved"),
    h("span.small", {}, time(ts)),
  ];
  const approve = actionButton("button.primary", "Approve this card", "approve", { id }, "The new card is pinned.");
  const dismiss = actionButton(
    "button",
    "Dismiss",
    "dismiss",
    { id },
    "The pin stays. The change returns if it is seen again.",
  );
  return h(
    `article.panel.marked.${refused ? "bad" : "warn"}`,
    {},
    h("div.row", {}, title),
    changes.map(change),
    h(
      "div.spread",
      {},
      obstacle ? h("p.muted", {}, obstacle) : h("p.small", {}, `Approving updates ${lockFile}`),
      h("div.row", {}, dismiss, !obstacle && approve),
    ),
  );
}

function change({ kind, path, before, after }: Drift["changes"][number]): Child {
  const [label, tone] = KINDS[kind] ?? [];
  const side = (tag: string, sign: string, value: unknown): Child =>
    value !== undefined && h(tag, {}, h("pre", {}, JSON.stringify(value, null, 2).replace(/^/gm, `${sign} `)));
  return [
    h("p.row", {}, h("code", {}, path), tone && pill(tone, label)),
    h("div.diff", {}, side("del.bad", "−", before), side("ins.good", "+", after)),
  ];
}
