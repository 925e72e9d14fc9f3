import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { A2AError, WIRE_ERRORS, type WireErrorCode } from "../../src/protocol/errors.js";
import { decodeMessage, encodeMessage } from "../../src/protocol/grpc/codec.js";
import { METHODS } from "../../src/protocol/grpc/service.js";
import { fromStatus, toStatus } from "../../src/protocol/grpc/status.js";
import { OPERATIONS, parseRequest, parseResult } from "../../src/protocol/operations.js";
import { TASK_STATES } from "../../src/protocol/types.js";
import { fromWireError, mappingOf, toJsonRpcError, toRestError } from "../../src/protocol/wire-errors.js";
import { WIRES, type Wire } from "./wires.js";

const asJson = (value: unknown) => JSON.parse(JSON.stringify(value));
const some = <Fields extends object>(required: object, optional: Fields) =>
  fc.record({ ...required, ...optional } as any, { requiredKeys: Object.keys(required) }).map(asJson);
const list = <Item>(item: fc.Arbitrary<Item>) => fc.array(item, { minLength: 1, maxLength: 3 });

const text = fc.string({ unit: "binary" });
const name = fc.string({ unit: "binary", minLength: 1 });
const json = fc.jsonValue({ maxDepth: 2, stringUnit: "binary" }).map(asJson);
const metadata = fc.dictionary(text, json, { minKeys: 1, maxKeys: 2 });
const file = { filename: name, mediaType: name, metadata };
const part = fc.oneof(
  some({ text }, { metadata }),
  some({ data: json }, { metadata }),
  some({ raw: fc.uint8Array().map((bytes) => Buffer.from(bytes).toString("base64")) }, file),
  some({ url: fc.webUrl() }, file),
);
const message = some(
  { messageId: name, role: fc.constantFrom("ROLE_USER", "ROLE_AGENT"), parts: list(part) },
  { contextId: name, taskId: name, metadata, extensions: list(name), referenceTaskIds: list(name) },
);
const artifact = some(
  { artifactId: name, parts: list(part) },
  { name, description: name, metadata, extensions: list(name) },
);
const timestamp = fc.integer({ min: 0, max: 2e9 }).map((seconds) => new Date(seconds * 1000 + 123).toISOString());
const status = some({ state: fc.constantFrom(...TASK_STATES) }, { message, timestamp });
const task = some(
  { id: name, contextId: name, status },
  { artifacts: list(artifact), history: list(message), metadata },
);
const ids = { taskId: name, contextId: name };
const update = fc.oneof(
  fc.record({ statusUpdate: some({ ...ids, status }, { metadata }) }),
  fc.record({
    artifactUpdate: some({ ...ids, artifact }, { append: fc.boolean(), lastChunk: fc.boolean(), metadata }),
  }),
);
const config = some(
  { url: fc.webUrl() },
  { token: name, authentication: some({ scheme: name }, { credentials: name }) },
);
const configuration = some(
  { returnImmediately: fc.boolean(), acceptedOutputModes: list(name) },
  { historyLength: fc.integer({ min: 1, max: 99 }), taskPushNotificationConfig: config },
);

/** As the other side reads it: through JSON text, and for gRPC through protobuf. */
function carry({ binding, dialect }: Wire, operation: string, side: "request" | "response", value: unknown) {
  if (binding !== "GRPC") return asJson(value);
  const type = METHODS.find((method) => method.dialect === dialect && method.operation === operation)![side];
  return decodeMessage(type, encodeMessage(type, JSON.stringify(value)), 100);
}

/** What the preview has no place for. */
function previewView(value: any): any {
  if (Array.isArray(value)) return value.map(previewView);
  const { messageId, artifactId, taskId, contextId, extensions, referenceTaskIds, returnImmediately, ...kept } = value;
  for (const key of [
    "message",
    "status",
    "artifact",
    "artifacts",
    "history",
    "configuration",
    "statusUpdate",
    "artifactUpdate",
  ]) {
    if (kept[key]) kept[key] = previewView(kept[key]);
  }
  const nearest = { TASK_STATE_REJECTED: "TASK_STATE_FAILED", TASK_STATE_AUTH_REQUIRED: "TASK_STATE_INPUT_REQUIRED" };
  return { ...kept, state: nearest[kept.state] ?? kept.state };
}

describe.each(WIRES)("$name", (wire) => {
  const { dialect } = wire;
  const view = (value: unknown) => (dialect.version === "0.1" ? previewView(value) : value);
  const check = (property: fc.Property<any>) => fc.assert(property, { numRuns: 40 });

  it("carries a send request", async () => {
    await check(
      fc.property(some({ message, configuration }, { metadata }), (request) => {
        const sent = carry(wire, "SendMessage", "request", dialect.encodeRequest("SendMessage", request));
        expect(view(parseRequest("SendMessage", dialect.decodeRequest("SendMessage", sent).params))).toEqual(
          view(request),
        );
      }),
    );
  });

  it("carries a task", async () => {
    await check(
      fc.property(task, (given) => {
        const sent = carry(wire, "GetTask", "response", dialect.encodeResult("GetTask", given));
        expect(view(parseResult("GetTask", dialect.decodeResult("GetTask", sent)))).toEqual(view(given));
      }),
    );
  });

  it("carries an update", async () => {
    await check(
      fc.property(update, fc.boolean(), (given: any, final) => {
        const sent = carry(wire, "SubscribeToTask", "response", dialect.eventEncoder()(given, final)[0]);
        expect(view(parseResult("SubscribeToTask", dialect.decodeResult("SubscribeToTask", sent)))).toEqual(
          view(given),
        );
      }),
    );
  });

  it("fails on any other JSON only with an A2AError", async () => {
    const KEYS =
      `id name parent config message request parts content kind type text file data status state artifact artifacts
      history task configuration pushNotificationConfig authentication schemes metadata index append configs`.split(
        /\s+/,
      );
    const leaf = fc.constantFrom(null, true, 0, "", "text", "file", "data", "task", "tasks/a", { toString: 1 });
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof({ maxDepth: 4 }, leaf, fc.array(tie("value"), { maxLength: 2 }), {
        arbitrary: fc.dictionary(fc.constantFrom(...KEYS), tie("value"), { maxKeys: 8 }),
        weight: 4,
      }),
    }));
    const strayErrors = (attempt: () => unknown) => {
      try {
        attempt();
        return [];
      } catch (error) {
        return error instanceof A2AError ? [] : [error];
      }
    };
    await fc.assert(
      fc.property(value, (input) => {
        const errors = Object.keys(OPERATIONS).flatMap((operation: any) => [
          ...strayErrors(() => parseRequest(operation, dialect.decodeRequest(operation, asJson(input)).params)),
          ...strayErrors(() => parseResult(operation, dialect.decodeResult(operation, asJson(input)))),
        ]);
        expect([...errors, ...strayErrors(() => fromWireError(input))]).toEqual([]);
      }),
      { numRuns: 60 },
    );
  });
});

describe("errors", () => {
  const short = fc.string({ unit: "binary", minLength: 1, maxLength: 20 });
  const fields = some(
    {},
    {
      metadata: fc.dictionary(fc.constantFrom("taskId", "limit"), short, { minKeys: 1 }),
      violations: list(fc.record({ field: short, description: short })),
      retryAfterSeconds: fc.integer({ min: 1, max: 999 }),
    },
  );
  const codes = Object.keys(WIRE_ERRORS) as WireErrorCode[];

  it("keep their code, message and details in every binding", async () => {
    await fc.assert(
      fc.property(fc.constantFrom(...codes), short, fields, (code, words, given) => {
        const error = new A2AError(code, words, given);
        const { code: number, text, details } = toStatus(error);
        const read = (["1.0", "0.3"] as const).flatMap((version) => [
          fromWireError({ error: asJson(toJsonRpcError(error, version)) }),
          fromWireError(asJson(toRestError(error, version)), mappingOf(error).http),
        ]);
        for (const each of [...read, fromStatus(number, text, details, {})]) {
          expect({ ...each, message: each.message }).toEqual({ ...error, message: words });
        }
      }),
    );
  });

  it("fit in gRPC's trailers, and are read whatever the details hold", async () => {
    const long = "😀".repeat(5000);
    const { code, text, details } = toStatus(new A2AError("TASK_NOT_FOUND", `\ud800${long}`, { metadata: { long } }));
    expect(encodeURI(text).length + details.toString("base64").length).toBeLessThan(6000);
    await fc.assert(
      fc.property(fc.uint8Array(), (bytes) => {
        expect(fromStatus(code, "gone", Buffer.from(bytes), {}).code).toBe("TASK_NOT_FOUND");
      }),
    );
  });

  it.each([
    [undefined, 502, "UNAVAILABLE"],
    [{ error: "invalid_token" }, 401, "UNAUTHENTICATED"],
    [{ error: { code: -32603, message: "Unauthorized" } }, 401, "UNAUTHENTICATED"],
    [{ code: -32001, message: "Gone" }, 404, "TASK_NOT_FOUND"],
    [{ error: { code: 12345 } }, 200, "INTERNAL"],
  ])("of a peer are read from %j with HTTP %i", (body, status, code) => {
    expect(fromWireError(body, status).code).toBe(code);
  });
});
