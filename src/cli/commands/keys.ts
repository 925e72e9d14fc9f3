import { text } from "node:stream/consumers";
import type { Command } from "commander";
import { defaultLog } from "../../audit/log.js";
import { type ApiKeyRecord, changeApiKey, createApiKey, listApiKeys, stateOf } from "../../identity/api-key-records.js";
import { hashPassword } from "../../identity/passwords.js";
import { badConfiguration } from "../../protocol/errors.js";
import { storeAt } from "../../store/providers.js";
import { duration } from "../flags.js";
import { dataDirOption, type StoreFlags, scopeOption, storeIn } from "../identity-flags.js";
import { note, outputOption, print, printJson, printTable } from "../output.js";
import { storeOption, withStore } from "../store-flag.js";

export function register(program: Command): void {
  const keys = program.command("keys").description("Create, list, expire and revoke API keys");
  const onStore = (name: string): Command => keys.command(name).addOption(storeOption()).addOption(dataDirOption());

  onStore("create")
    .description("Print a new key. Only its hash is stored")
    .argument("<subject>", "the caller that will hold it; keys with one subject share their tasks")
    .option("--tenant <name>", "the caller's tenant")
    .addOption(scopeOption())
    .option("--expires-in <time>", "such as 90d (default: never)", duration)
    .option("--audience <audience>", "as given to apiKeys()")
    .addOption(outputOption(["text", "json"]))
    .action(async (subject: string, { tenant, scope, expiresIn, audience, output, ...flags }) => {
      // The first key may be made before the agent has ever run.
      const provider = storeAt(storeIn(flags));
      const store = await provider.open({ log: defaultLog() });
      const wanted = { subject, tenant, scopes: scope, audience, expiresAt: expiresIn && after(expiresIn) };
      const { key, record } = await createApiKey(store.entries, wanted).finally(() => store.close());
      if (output === "json") printJson({ key, ...describe(record) });
      else print(key);
      note(`Key ${record.id} is stored in ${provider.location}. It cannot be shown again.`);
    });

  onStore("list")
    .description("List the keys")
    .addOption(outputOption(["text", "json"]))
    .action(async ({ output, ...flags }) => {
      const records = await withStore(storeIn(flags), ({ entries }) => listApiKeys(entries));
      if (output === "json") return printJson(records.map(describe));
      const rows = records.map((record) => {
        const { id, subject, tenant = "", scopes, expiresAt } = record;
        return [id, subject, tenant, stateOf(record), dateOf(expiresAt) ?? "never", scopes.join(" ")];
      });
      printTable([["ID", "SUBJECT", "TENANT", "STATE", "EXPIRES", "SCOPES"], ...rows]);
    });

  onStore("expire")
    .description("Let a key run out, so that its holder has time to move to a new one")
    .argument("<id>", "the key's id")
    .requiredOption("--in <time>", "such as 24h", duration)
    .action((id: string, flags) => change(id, { expiresAt: after(flags.in) }, flags));

  onStore("revoke")
    .description("End a key for good")
    .argument("<id>", "the key's id")
    .action((id: string, flags) => change(id, { revokedAt: Date.now() }, flags));

  keys
    .command("hash-password")
    .description("Read a password from standard input, and print its hash for basicAuth()")
    .action(async () => print(await hashPassword((await text(process.stdin)).replace(/\r?\n$/, ""))));
}

function after(ms: number): number {
  const end = new Date(Date.now() + ms).getTime();
  if (Number.isNaN(end))
    throw badConfiguration("That time is too far away. Leave it out for a key that never expires.");
  return end;
}

async function change(id: string, fields: Parameters<typeof changeApiKey>[2], flags: StoreFlags): Promise<void> {
  const record = await withStore(storeIn(flags), ({ entries }) => changeApiKey(entries, id, fields));
  const state = stateOf(record);
  print(`Key ${record.id} ${state === "active" ? `expires at ${dateOf(record.expiresAt)}` : `is ${state}`}`);
}

function dateOf(time: number | undefined): string | undefined {
  return time === undefined ? undefined : new Date(time).toISOString();
}

function describe(record: ApiKeyRecord): object {
  const { id, subject, tenant, scopes, audience } = record;
  const times = { createdAt: dateOf(record.createdAt), expiresAt: dateOf(record.expiresAt) };
  return { id, subject, tenant, scopes, audience, state: stateOf(record), ...times };
}
