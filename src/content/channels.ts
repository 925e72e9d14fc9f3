import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { OutboundGuard } from "../net/guard.js";
import { A2AError, describeViolations, type FieldViolation, invalidParams } from "../protocol/errors.js";
import { textOf } from "../protocol/parts.js";
import { toViolations } from "../protocol/proto-json.js";
import type { Part } from "../protocol/types.js";
import { PeerFile } from "./peer-file.js";

export interface ChannelOptions {
  /** Who wrote the parts, and so whose fault bad content is. By default a peer that we called. */
  from?: "caller" | "peer";
  /** For file URLs. By default, any public host over HTTPS. */
  guard?: OutboundGuard | undefined;
}

const FROM_PEER: ChannelOptions = {};

/** Another party's parts, by kind. No channel ever holds content of another kind, and nothing is read until asked for. */
export class Channels {
  readonly #options: ChannelOptions;

  constructor(
    readonly parts: readonly Part[],
    options = FROM_PEER,
  ) {
    this.#options = options;
  }

  /** The text parts, joined by newlines. */
  get text(): string {
    const [first] = this.parts;
    return this.parts.length === 1 && first && "text" in first ? first.text : textOf(this.parts, "\n");
  }

  get texts(): string[] {
    return this.parts.filter((part) => "text" in part).map((part) => part.text);
  }

  get files(): PeerFile[] {
    return this.parts.flatMap((part) => ("raw" in part || "url" in part ? new PeerFile(part, this.#options) : []));
  }

  /** The value of each data part, unchecked. `parse` gives a typed one. */
  get values(): unknown[] {
    return this.parts.filter((part) => "data" in part).map((part) => part.data);
  }

  /** The one data part, as `schema` reads it. Text that looks like JSON is not data. */
  async parse<Output>(schema: StandardSchemaV1<unknown, Output>): Promise<Output> {
    const { length } = this.values;
    if (length !== 1) throw this.refusal([{ field: "parts", description: `expected one data part, got ${length}` }]);
    return (await this.parseAll(schema))[0] as Output;
  }

  /** Every data part, as `schema` reads it. */
  async parseAll<Output>(schema: StandardSchemaV1<unknown, Output>): Promise<Output[]> {
    const outputs: Output[] = [];
    for (const [index, part] of this.parts.entries()) {
      if (!("data" in part)) continue;
      const result = await schema["~standard"].validate(part.data);
      if (result.issues) throw this.refusal(toViolations(result.issues, `parts[${index}].data`));
      outputs.push(result.value);
    }
    return outputs;
  }

  private refusal(violations: FieldViolation[]): A2AError {
    if (this.#options.from === "caller") {
      return invalidParams(...violations.map((violation) => ({ ...violation, field: `message.${violation.field}` })));
    }
    const message = `The agent's data does not fit the schema: ${describeViolations(violations)}`;
    return new A2AError("CONTRACT_VIOLATION", message, { violations });
  }
}
