// The extensions that Legate defines. docs/extensions.md describes each.

import type { AgentCard } from "./card-types.js";

/** Picks a skill: the key in a message's or request's metadata whose value is a skill id. */
export const SKILL_EXTENSION = "urn:a2a-legate:skill:v1";

/** Declares that sending a message again gives the same task, and runs nothing twice. */
export const DEDUPLICATION_EXTENSION = "urn:a2a-legate:deduplication:v1";

/** Declares that SSE events have ids, and that SubscribeToTask honours `Last-Event-ID`. */
export const RESUME_EXTENSION = "urn:a2a-legate:resume:v1";

export function declares({ capabilities }: AgentCard, extension: string): boolean {
  return capabilities.extensions?.some(({ uri }) => uri === extension) === true;
}
