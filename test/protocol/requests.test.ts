import * as fc from "fast-check";
import { expect, test } from "vitest";
import { digestOf } from "../../src/protocol/digest.js";
import { OPERATIONS, type OperationName, parseRequest } from "../../src/protocol/operations.js";

const message = { messageId: "m", role: "ROLE_USER", parts: [{ text: "hi" }] };
const send = (fields: object) => parseRequest("SendMessage", { message: { ...message, ...fields } }).message;

test("every ProtoJSON spelling reads the same", () => {
  const spelled = {
    message: {
      message_id: "m",
      task_id: "t",
      context_id: "",
      role: 1,
      metadata: null,
      parts: [{ text: "hi", data: null, raw: null }],
      future: 1,
    },
    configuration: { return_immediately: true, history_length: "3" },
    tenant: "",
  };
  expect(parseRequest("SendMessage", spelled)).toEqual({
    message: { ...message, taskId: "t" },
    configuration: { returnImmediately: true, historyLength: 3 },
  });
});

test.each(["+/8=", "-_8", "+/\r\n8=\n"])("bytes spelled %j are stored in standard base64", (raw) => {
  expect(send({ parts: [{ raw }] }).parts).toEqual([{ raw: "+/8=" }]);
});

test.each([
  [{ parts: [] }, "message.parts"],
  [{ parts: [{ text: "a" }, {}] }, "message.parts[1]"],
  [{ parts: [{ text: "a", url: "https://a.invalid" }] }, "message.parts[0]"],
  [{ parts: [{ text: 1 }] }, "message.parts[0].text"],
  [{ parts: [{ raw: "not base64!" }] }, "message.parts[0].raw"],
  [{ parts: [{ raw: "AAAAA" }] }, "message.parts[0].raw"],
  [{ parts: [{ url: "relative/path" }] }, "message.parts[0].url"],
  [{ role: "admin" }, "message.role"],
  [{ messageId: "" }, "message.messageId"],
  [{ contextId: "x".repeat(513) }, "message.contextId"],
  [{ metadata: [] }, "message.metadata"],
])("%j is refused, naming %s", (fields, field) => {
  expect(() => send(fields)).toThrow(
    expect.objectContaining({ code: "INVALID_PARAMS", violations: [expect.objectContaining({ field })] }),
  );
});

test("any JSON is either a request or INVALID_PARAMS", async () => {
  const names = fc.constantFrom(...(Object.keys(OPERATIONS) as OperationName[]));
  const key = fc.constantFrom("id", "taskId", "message", "pageSize", "configuration", "url", "status", "__proto__");
  await fc.assert(
    fc.property(names, fc.oneof(fc.jsonValue(), fc.dictionary(key, fc.jsonValue())), (name, params) => {
      let outcome: unknown;
      try {
        outcome = typeof parseRequest(name, params);
      } catch (error) {
        outcome = (error as { code?: string }).code;
      }
      expect(["object", "INVALID_PARAMS"]).toContain(outcome);
    }),
  );
});

test("a digest ignores the order of keys, and nothing else", () => {
  expect(digestOf({ a: 1, b: { c: 2, d: 3 } })).toBe(digestOf({ b: { d: 3, c: 2 }, a: 1 }));
  const distinct = [
    { a: "\ud800" },
    { a: "\ud801" },
    { toJSON: 1 },
    { toJSON: 2 },
    JSON.parse('{"__proto__":1}'),
    {},
    [],
    null,
  ];
  expect(new Set(distinct.map(digestOf)).size).toBe(distinct.length);
});
