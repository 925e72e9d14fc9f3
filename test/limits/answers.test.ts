import { bearer, connect } from "a2a-legate/client";
import { expect, onTestFinished, test } from "vitest";
import { startSkill } from "../support/agent.js";

test.each(["JSONRPC", "GRPC"] as const)("a client refuses an answer of too many values, in %s", async (binding) => {
  const run = (task: any) => ({ data: Array(Number(task.input.text)).fill(null) });
  const { url, token } = await startSkill({ run, outputModes: ["*/*"] }, { grpcPort: 0 });
  const peer = await connect(url, { auth: bearer(token), binding, limits: { responseBytes: 320_000 } });
  onTestFinished(peer.close);
  expect((await peer.send("4000")).state).toBe("TASK_STATE_COMPLETED");
  const refusal = { code: "TOO_LARGE", message: expect.stringContaining("10000 values") };
  await expect(peer.send("11000").result()).rejects.toMatchObject(refusal);
});
