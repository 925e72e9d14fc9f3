import { expect, it } from "vitest";
import { startAgent } from "../support/agent.js";

const { url, token } = await startAgent();
const message = { messageId: "m", role: "user", parts: [{ text: "hi" }] };

it.each([
  ["message/send", { message: { ...message, role: "bot" } }, 'message.role: Invalid option: expected one of "user"|'],
  ["message/send", { message: { ...message, parts: [{ file: { bytes: "!" } }] } }, "message.parts[0].file.bytes: "],
  ["message/send", { message, configuration: { blocking: "no" } }, "configuration.blocking: "],
  ["tasks/send", { id: "t", message, sessionId: 1 }, "parameters: sessionId: "],
  ["tasks/send", { id: "t", message, historyLength: -1 }, "parameters: historyLength: "],
])("%s names a bad field as its sender wrote it (%#)", async (method, params, expected) => {
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  expect(await (await fetch(url, { method: "POST", headers, body })).json()).toMatchObject({
    error: { code: -32602, message: expect.stringContaining(expected) },
  });
});
