// What "completed" has to show. A skill declares it as `produces`, and a caller as `expect`.

import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { AgentCard, AgentExtension } from "./card-types.js";
import { describeViolations } from "./errors.js";
import { acceptsMediaType, mediaTypeOf } from "./parts.js";
import { isObject, toViolations } from "./proto-json.js";
import type { Artifact, Part } from "./types.js";

/** Its `params.skills` gives each skill's contract, without the schema. */
export const CONTRACT_EXTENSION = "urn:a2a-legate:completion-contract:v1";

export interface CompletionContract {
  /** The least number of artifacts that have content. 1 by default. */
  artifacts?: number;
  /** Only artifacts with content of this type count. It may be a range, such as `image/*`. */
  mediaType?: string;
  /** There is a data part, and every data part fits this schema. */
  schema?: StandardSchemaV1;
}

/** What is missing, as the end of a sentence that begins "The task completed, but", or undefined. */
export async function checkCompletion(
  { artifacts: wanted = 1, mediaType, schema }: CompletionContract,
  artifacts: readonly Pick<Artifact, "parts">[] = [],
): Promise<string | undefined> {
  const counts = (part: Part): boolean =>
    hasContent(part) && (mediaType === undefined || acceptsMediaType([mediaType], mediaTypeOf(part)));
  const found = artifacts.filter(({ parts }) => parts.some(counts)).length;
  if (found < wanted) {
    const kind = mediaType ? `with ${mediaType} content` : "with content";
    return `it has ${found} artifact${found === 1 ? "" : "s"} ${kind}, and must have at least ${wanted}`;
  }
  if (!schema) return undefined;
  const data = artifacts.flatMap(({ parts }) => parts.filter((part) => "data" in part));
  if (data.length === 0) return "it has no data part for the schema";
  for (const part of data) {
    const { issues } = await schema["~standard"].validate(part.data);
    if (issues) return `its data does not fit the schema: ${describeViolations(toViolations(issues))}`;
  }
  return undefined;
}

export function hasContent(part: Part): boolean {
  if ("text" in part) return /\S/.test(part.text);
  if ("raw" in part) return part.raw !== "";
  return "url" in part || part.data !== null;
}

export function contractExtension(produces: Readonly<Record<string, CompletionContract>>): AgentExtension {
  const skills = Object.entries(produces).map(([id, { artifacts = 1, mediaType }]) => [
    id,
    mediaType ? { artifacts, mediaType } : { artifacts },
  ]);
  return {
    uri: CONTRACT_EXTENSION,
    description: "What each skill's completed task holds",
    params: { skills: Object.fromEntries(skills) },
  };
}

/** The contract that a card declares for a skill. With no skill named, that of the card's only skill. */
export function declaredContract(card: AgentCard, skill?: string): CompletionContract | undefined {
  const id = skill ?? (card.skills.length === 1 ? card.skills[0]?.id : undefined);
  const skills = card.capabilities.extensions?.find(({ uri }) => uri === CONTRACT_EXTENSION)?.params?.skills;
  const declared = id !== undefined && isObject(skills) && Object.hasOwn(skills, id) ? skills[id] : undefined;
  if (!isObject(declared)) return undefined;
  return {
    artifacts: typeof declared.artifacts === "number" ? declared.artifacts : undefined,
    mediaType: typeof declared.mediaType === "string" ? declared.mediaType : undefined,
  };
}
