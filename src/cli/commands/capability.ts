import { createPublicKey } from "node:crypto";
import type { Command } from "commander";
import { A2AError, badConfiguration } from "../../protocol/errors.js";
import { addDiscoveryFlags, type DiscoveryFlags, discoverOptionsFrom } from "../card-flags.js";
import { duration } from "../flags.js";
import { note, print, printJson } from "../output.js";
import { addSignerFlags, type SignerFlags, signerFrom } from "../signer-flags.js";

const DEFAULT_LIFETIME_MS = 30 * 24 * 3_600_000;

interface ApproveFlags extends SignerFlags, DiscoveryFlags {
  agent: string;
  skill: string;
  caller: string;
  cardDigest?: string;
  expiresIn?: number;
}

export function register(program: Command): void {
  const capability = program.command("capability").description("Approve an agent for a sensitive skill");
  const approve = capability
    .command("approve")
    .description("Print a capability token for a card that you have reviewed")
    .requiredOption("-a, --agent <url>", "the agent's URL")
    .requiredOption("--skill <id>", "the skill that it is approved for")
    .requiredOption("--caller <name>", "the orchestrator that may route to it")
    .option("--card-digest <hex>", "of the card that you reviewed; without it, the card and its digest are shown")
    .option("--expires-in <time>", "how long it is good for (default: 30d)", duration);
  addSignerFlags(addDiscoveryFlags(approve)).action(approveSkill);

  const keys = capability.command("keys").description("Print the public key that checks the tokens");
  addSignerFlags(keys).action(async (flags: SignerFlags) => {
    const { kid, privateKey } = await signerFrom(flags);
    printJson({ keys: [{ ...createPublicKey(privateKey).export({ format: "jwk" }), kid }] });
  });
}

async function approveSkill(flags: ApproveFlags): Promise<void> {
  const { discover } = await import("../../client/discovery/discover.js");
  const { cardDigest, issueCapability } = await import("../../delegation/capability.js");
  const { skill, caller, expiresIn = DEFAULT_LIFETIME_MS } = flags;
  const { agentUrl, card } = await discover(flags.agent, discoverOptionsFrom(flags));
  if (!card.skills.some(({ id }) => id === skill))
    throw badConfiguration(`The card has no skill ${JSON.stringify(skill)}.`);
  const digest = cardDigest(card);
  if (flags.cardDigest === undefined) {
    note(JSON.stringify({ ...card, signatures: undefined }, null, 2));
    throw badConfiguration(`Review this card. To approve it, run the command again with --card-digest ${digest}`);
  }
  if (flags.cardDigest !== digest)
    throw new A2AError("UNTRUSTED_PEER", "The card is no longer the one that was reviewed");
  const token = issueCapability(
    await signerFrom(flags),
    { agentUrl, cardDigest: digest, skill, caller },
    new Date(Date.now() + expiresIn),
  );
  print(await token);
}
