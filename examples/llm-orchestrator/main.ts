// Answers one request with a model and the agents that a peers file lists. docs/untrusted-content.md shows how to run it.

import { readFileSync } from "node:fs";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { bearer, openDirectory } from "a2a-legate/client";
import { createCanary } from "a2a-legate/content";
import * as z from "zod";
import { orchestrate } from "./orchestrate.js";

const peersSchema = z.array(
  z.strictObject({
    url: z.string(),
    /** The environment variable that holds this peer's token. */
    tokenVariable: z.string().optional(),
    skills: z.record(z.string(), z.string()),
  }),
);

const [peersFile, request] = process.argv.slice(2);
const { LLM_URL, LLM_MODEL, LLM_API_KEY, CANARY_DOMAIN } = process.env;
if (!peersFile || !request || !LLM_URL || !LLM_MODEL) {
  console.error("Usage: LLM_URL=... LLM_MODEL=... [LLM_API_KEY=...] [CANARY_DOMAIN=...] main.js PEERS.json REQUEST");
  process.exit(2);
}

/** A peer may have shaped these texts, so they do not get to drive the terminal. */
const printable = (text: string): string => text.replace(/(?![\n\t])\p{Cc}/gu, "");
const report = (problem: string): void => console.error(printable(problem));

const peers = peersSchema.parse(JSON.parse(new TextDecoder().decode(readFileSync(peersFile))));
const directory = await openDirectory(
  peers.map(({ tokenVariable, ...peer }) => ({
    ...peer,
    auth: tokenVariable ? bearer(process.env[tokenVariable] ?? "") : undefined,
  })),
  { alert: ({ type, message }) => report(`${type}: ${message}`) },
);
for (const { id, error } of directory.unavailable) report(`${id} is left out: ${error.message}`);

const canary = createCanary({ label: "system prompt", domain: CANARY_DOMAIN });
if (canary.hostname) report(`Watch your DNS log for ${canary.hostname}`);

const model = createOpenAICompatible({ name: "llm", baseURL: LLM_URL, apiKey: LLM_API_KEY })(LLM_MODEL);
console.log(printable(await orchestrate({ request, model, directory, canary, report })));
await directory.close();
