import type { StandardSchemaV1 } from "@standard-schema/spec";
import { invalidParams } from "../protocol/errors.js";
import { toViolations } from "../protocol/proto-json.js";
import type { DataPart, Part } from "../protocol/types.js";
import type { Turn } from "./turn.js";

const DATA_RECORD = "data";

/** A part is parsed when its message arrives, so that bad data is refused. The turn then reuses the value. */
const parsed = new WeakMap<DataPart, { value: unknown }>();

/** A task starts with exactly one data part. A later message may replace it. */
export async function checkData(schema: StandardSchemaV1, parts: readonly Part[], isFirst: boolean): Promise<void> {
  const [part, ...others] = parts.filter((it) => "data" in it);
  if (others.length > 0 || (isFirst && !part)) {
    throw invalidParams({ field: "message.parts", description: "this skill takes exactly one data part" });
  }
  if (!part) return;
  const result = await schema["~standard"].validate(part.data);
  if (result.issues) throw invalidParams(...toViolations(result.issues, `message.parts[${parts.indexOf(part)}].data`));
  parsed.set(part, result);
}

export async function dataOf(schema: StandardSchemaV1, turn: Turn): Promise<unknown> {
  const part: DataPart = sentData(turn) ?? JSON.parse(turn.records.get(DATA_RECORD) ?? "{}");
  if (!parsed.has(part)) await checkData(schema, [part], true);
  return parsed.get(part)?.value;
}

/** For a next turn whose message has no data. */
export function saveData(turn: Turn): void {
  const part = sentData(turn);
  if (part) turn.record(DATA_RECORD, JSON.stringify(part));
}

function sentData(turn: Turn): DataPart | undefined {
  return turn.input.message.parts.find((part) => "data" in part);
}
