import { type Child, h } from "./dom.js";
import { actionButton, empty, heading, type Place, pager, table, taskLink, time } from "./parts.js";
import { live } from "./server.js";
import type { FailedWebhook } from "./shapes.js";

const HEADINGS = ["Given up", "Receiver", "Caller", "Task", "Attempts", "Last error", "Action"];

export function webhooks({ query, signal }: Place): Child {
  const title = "Failed webhooks";
  const none = empty(
    "No webhook was given up",
    "One that fails every attempt waits here, with its undelivered events.",
  );
  const retryAll = actionButton("button", "Retry all", "retry", { all: "yes" }, "They will all be tried again.");
  return live("webhooks", { query, everyMs: 2000, signal }, ({ items, next }) => [
    items.length === 0 ? [heading(title), none] : [heading(title, retryAll), table(HEADINGS, items.map(webhookRow))],
    pager("webhooks", query, next),
  ]);
}

function webhookRow({ key, givenUpAt, url, caller, taskId, failures, lastError }: FailedWebhook): Child[] {
  const retry = actionButton("button", "Retry", "retry", { key }, "The agent will try it again.");
  return [time(givenUpAt), url, caller, taskLink(taskId), failures, h("span.wraps", {}, lastError), retry];
}
