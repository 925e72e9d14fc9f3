import { once } from "node:events";
import { skill } from "a2a-legate";
import { bearer, connect } from "a2a-legate/client";
import { expect, test } from "vitest";
import { startAgent } from "../support/agent.js";
import { gate } from "../support/gate.js";

test("a reader follows a task through a restart, and is told that its artifact began again", async () => {
  let attempts = 0;
  const draft = skill({
    description: "Is interrupted once",
    resumable: true,
    async run(task) {
      const artifact = task.artifact("draft");
      await artifact.write(`attempt ${++attempts},`);
      if (attempts === 1) await once(task.signal, "abort");
      task.signal.throwIfAborted();
      await artifact.write("done");
    },
  });
  const first = await startAgent({ skills: { draft } });
  const { issuer, dataDir, url, token } = first;
  const run = (await connect(url, { auth: bearer(token) })).send("x");
  let text = "";
  for await (const piece of run.text({ onReplace: () => "<again>" })) {
    text += piece;
    if (piece !== "attempt 1,") continue;
    await first.close();
    await startAgent({ skills: { draft } }, { issuer, dataDir, port: Number(new URL(url).port) });
  }
  expect(text).toBe("attempt 1,<again>attempt 2,done");
  expect((await run).text).toBe("attempt 2,done");
});

test("a stream that outlives its token goes on with a fresh one", async () => {
  const subscribed = gate();
  const halves = skill({
    description: "Waits for its caller to come back",
    async run(task) {
      const artifact = task.artifact("halves");
      await artifact.write("first,");
      await subscribed.opened;
      await artifact.write("second");
    },
  });
  const { url, issuer } = await startAgent({ skills: { halves } });
  // Within the server's tolerance for clocks, so it is accepted and then runs out.
  const auth = bearer(() => issuer.mint({ exp: Math.floor(Date.now() / 1000) + (hops.length === 0 ? 0 : 300) }));
  const hops: string[] = [];
  const audit = ({ method, outcome }) => {
    hops.push(method);
    if (method === "SubscribeToTask" && outcome === "ok") subscribed.open();
  };
  let text = "";
  for await (const piece of (await connect(url, { auth, audit })).send("x").text()) text += piece;
  expect(text).toBe("first,second");
  expect(hops.slice(0, 2)).toEqual(["SendStreamingMessage", "SubscribeToTask"]);
});
