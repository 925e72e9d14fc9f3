import type { Command } from "commander";
import { dataDirectory } from "../../identity/data-directory.js";
import { type Generation, type Generations, type RotationStep, rotate } from "../../identity/key-generations.js";
import { updateLocalKeys } from "../../identity/local-keys.js";
import { updateSigningKeys } from "../../identity/signing-keys.js";
import { dataDirOption, type StoreFlags, storeIn } from "../identity-flags.js";
import { note, printTable } from "../output.js";
import { storeOption, withStore } from "../store-flag.js";

const STEPS: Record<RotationStep | "status", { does: string; next?: string }> = {
  status: { does: "Show the keys" },
  publish: {
    does: "Make a new key, and publish it beside the one in use",
    next: "Give those who verify time to fetch it, then run `legate rotate switch`.",
  },
  switch: {
    does: "Sign with the new key from now on",
    next: "When nothing that the old key signed is needed any more, run `legate rotate revoke`.",
  },
  revoke: { does: "Withdraw the old keys, so that nothing they signed is accepted" },
};

export function register(program: Command): void {
  const command = program.command("rotate").description("Replace signing keys without downtime");
  for (const [step, { does, next }] of Object.entries(STEPS)) {
    command
      .command(step)
      .description(does)
      .option("--local-issuer", "the key behind `legate token`, not those for cards, receipts and webhooks")
      .addOption(storeOption())
      .addOption(dataDirOption())
      .action(async (flags: StoreFlags & { localIssuer?: boolean }) => {
        const change = async (keys: Generations): Promise<Generations> =>
          step === "status" ? keys : rotate(keys, step as RotationStep);
        show(
          await (flags.localIssuer
            ? updateLocalKeys(dataDirectory(flags.dataDir), change)
            : withStore(storeIn(flags), (store) => updateSigningKeys(store, change))),
        );
        if (next) note(next);
      });
  }
}

function show({ current, next, previous }: Generations): void {
  const rows = (state: string, generation: Generation): string[][] =>
    Object.entries(generation.keys).map(([algorithm, { kid }]) => [state, algorithm, kid, generation.createdAt]);
  printTable([
    ["STATE", "ALGORITHM", "KEY ID", "CREATED"],
    ...(next ? rows("published", next) : []),
    ...rows("signing", current),
    ...previous.flatMap((generation) => rows("old", generation)),
  ]);
}
