import type { Command } from "commander";
import { describeGivenUp, type GivenUp } from "../../engine/push/given-up.js";
import { badConfiguration } from "../../protocol/errors.js";
import { wholeNumber } from "../flags.js";
import { type Format, note, outputOption, print, printJson, printTable } from "../output.js";
import { storeOption, withStore } from "../store-flag.js";

export function register(program: Command): void {
  const webhooks = program.command("webhooks").description("list and retry the webhooks that were given up");

  webhooks
    .command("list")
    .description("list the webhooks that were given up")
    .addOption(storeOption().makeOptionMandatory())
    .option("--limit <count>", "the most to list", wholeNumber(1, 10_000), 1000)
    .option("--after <key>", "continue after this key", wholeNumber(0))
    .addOption(outputOption())
    .action(({ store: location, limit, after, output }) =>
      withStore(location, async (store) => {
        const found = await store.webhooks.givenUp({ after, limit: limit + 1 });
        const page = found.slice(0, limit).map((webhook) => describeGivenUp(store, webhook));
        show(page, output);
        if (found.length > limit) note(`There are more. Continue with --after ${page.at(-1)?.key}`);
      }),
    );

  webhooks
    .command("retry")
    .description("have the running agent deliver a webhook's remaining events")
    .argument("[key]", "a key that `legate webhooks list` shows", wholeNumber(1))
    .option("--all", "retry every webhook that was given up")
    .addOption(storeOption().makeOptionMandatory())
    .action(async (key: number | undefined, { store: location, all = false }) => {
      if ((key === undefined) !== all) throw badConfiguration("Name one webhook by its key, or pass --all");
      const count = await withStore(location, (store) => store.webhooks.retry(key));
      if (count === 0 && !all)
        throw badConfiguration(`No given-up webhook has the key ${key}. See legate webhooks list`);
      print(`${count} ${count === 1 ? "webhook" : "webhooks"} will be tried again`);
    });
}

function show(webhooks: GivenUp[], format: Format): void {
  if (format === "json") printJson(webhooks);
  else if (format === "jsonl") for (const webhook of webhooks) printJson(webhook, format);
  else if (webhooks.length === 0) note("No webhook was given up.");
  else {
    const rows = webhooks.map((it) => [`${it.key}`, it.givenUpAt, it.taskId, it.caller ?? "", it.lastError ?? ""]);
    printTable([["KEY", "GIVEN UP", "TASK", "CALLER", "LAST ERROR"], ...rows]);
  }
}
