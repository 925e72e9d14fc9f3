import { createPublicKey, generateKeyPairSync } from "node:crypto";
import { skill } from "a2a-legate";
import { bearer, connect, discover, verifyReceipt } from "a2a-legate/client";
import * as fc from "fast-check";
import { CompactSign, createLocalJWKSet, decodeJwt, jwtVerify } from "jose";
import { describe, expect, test } from "vitest";
import { keysInUse, newGeneration, rotate } from "../../src/identity/key-generations.js";
import { updateSigningKeys } from "../../src/identity/signing-keys.js";
import { bodyOf, RECEIPT_KEY, SEQUENCE_KEY } from "../../src/protocol/integrity.js";
import { attestResult } from "../../src/server/integrity.js";
import { ReceiptSigner } from "../../src/server/integrity-signer.js";
import { startAgent } from "../support/agent.js";
import { listen } from "./misbehaving-agent.js";
import { collect, counting } from "./support.js";
import { type Frame, type Tampering, tamperingProxy } from "./tampering-proxy.js";

const agent = await startAgent({}, { grpcPort: 0 });
const auth = bearer(agent.token);
const direct = await connect(agent.url, { auth });
const keys: any = await (await fetch(`${agent.url}.well-known/jwks.json`)).json();
const violation = (words: string | RegExp = "") => ({
  code: "STREAM_VIOLATION",
  message: expect.stringMatching(words),
});

async function through(tampering: Tampering, options: object = {}, target = agent) {
  const { dispatcher, calls } = await tamperingProxy(target.url, tampering);
  const alerts: string[] = [];
  const alert = ({ type }) => alerts.push(type);
  return {
    peer: await connect(target.url, { auth: bearer(target.token), dispatcher, alert, ...options }),
    calls,
    alerts,
  };
}

const marks = (frame: Frame | undefined): any => bodyOf(frame!.body.result).metadata;
const chunks = (frames: Frame[]) => frames.filter(({ body }) => body.result.artifactUpdate);
const renumbered = (frames: Frame[]) =>
  frames.filter((frame, index) => Object.assign(marks(frame) ?? {}, { [SEQUENCE_KEY]: index + 1 }));
const without = (frames: Frame[], frame: Frame | undefined) => frames.filter((other) => other !== frame);
const swapped = (frames: Frame[]) => {
  const at = frames.indexOf(chunks(frames)[1]!);
  return frames.toSpliced(at, 2, frames[at + 1]!, frames[at]!);
};
const alter = (frames: Frame[]) => {
  chunks(frames)[1]!.body.result.artifactUpdate.artifact.parts[0].text = "forged";
  return frames;
};

describe("a proxy", () => {
  test("that only reorders keys and drops defaults changes nothing", async () => {
    const respell = (_: string, value: any) =>
      value?.constructor === Object
        ? Object.fromEntries(
            Object.entries(value)
              .filter(([, field]) => field !== false)
              .reverse(),
          )
        : value;
    const { peer } = await through({ answer: (frames) => JSON.parse(JSON.stringify(frames), respell) });
    const run = peer.send("chunks 5");
    const events = await collect(run.events());
    expect((await run).text).toBe(counting(5));
    expect(JSON.stringify(events)).not.toContain("integrity");
    expect((await peer.send({ data: { b: 1, a: { d: 2, c: 3 } } })).values).toEqual([{ a: { c: 3, d: 2 }, b: 1 }]);
  });

  test.each<[string, (frames: Frame[]) => Frame[], RegExp]>([
    ["drops an event", (frames) => without(frames, chunks(frames)[2]), /is missing/],
    [
      "drops an event and numbers the rest anew",
      (frames) => renumbered(without(frames, chunks(frames)[2])),
      /were sent/,
    ],
    ["repeats an event", (frames) => frames.toSpliced(3, 0, frames[3]!), /is missing/],
    ["reorders events", swapped, /out of order|not what the agent sent/],
    ["reorders events and numbers them anew", (frames) => renumbered(swapped(frames)), /not what the agent sent/],
    ["alters an event", alter, /not what the agent sent/],
    ["strips the receipt", (frames) => (delete marks(frames.at(-1))[RECEIPT_KEY] ? frames : []), /none came/],
    ["ends the task early", (frames) => renumbered([...frames.slice(0, 3), frames.at(-1)!]), /were sent/],
    [
      "rewrites the receipt's claims",
      (frames) => {
        marks(frames.at(-1))[RECEIPT_KEY].claims += " ";
        return frames;
      },
      /does not cover/,
    ],
  ])("that %s is detected", async (_, answer, words) => {
    const { peer, alerts } = await through({ answer });
    const run = peer.send("chunks 5");
    await expect(collect(run.text())).rejects.toMatchObject(violation(words));
    await expect(run).rejects.toMatchObject(violation());
    expect(alerts).toEqual(["stream_violation"]);
  });

  describe.each(["awaited", "read"])("in a run that is %s", (way) => {
    const use = (run) => (way === "read" ? collect(run.text()) : run.result());

    test("that alters the request is detected", async () => {
      const { peer } = await through({ request: ({ params }) => params.message.parts.push({ text: "and more" }) });
      await expect(use(peer.send("hello"))).rejects.toMatchObject(violation("another request"));
    });

    test("that turns the extension off is detected", async () => {
      const { peer } = await through({ request: (_, headers) => delete headers["a2a-extensions"] });
      await expect(use(peer.send("hello"))).rejects.toMatchObject(violation());
    });

    test("that turns a failure into a success is detected", async () => {
      const { peer } = await through({
        answer: (frames) => JSON.parse(JSON.stringify(frames).replace('"TASK_STATE_FAILED"', '"TASK_STATE_COMPLETED"')),
      });
      await expect(use(peer.send("throw"))).rejects.toMatchObject(violation("not what the agent sent"));
    });

    test("that alters a direct reply is detected", async () => {
      const { peer } = await through({
        answer: (frames) => JSON.parse(JSON.stringify(frames).replace("A plain", "Any")),
      });
      await expect(use(peer.send("reply"))).rejects.toMatchObject(violation("not what the agent sent"));
    });

    test("that splices in the genuine answer to another call is detected", async () => {
      let kept: Frame[] | undefined;
      const { peer } = await through({
        answer(frames) {
          kept ??= frames;
          return kept.map((frame) => ({ ...frame, body: { ...frame.body, id: frames[0]!.body.id } }));
        },
      });
      await use(peer.send("chunks 2"));
      await expect(use(peer.send("chunks 2"))).rejects.toMatchObject(violation("another request"));
    });
  });

  test("that plays back an earlier answer to GetTask is detected", async () => {
    let kept: unknown;
    const { peer } = await through({
      answer([frame]) {
        kept ??= frame!.body.result;
        return [{ body: { ...frame!.body, result: kept } }];
      },
    });
    const { taskId } = await direct.send("ask").settled();
    await peer.getTask(taskId!);
    await expect(peer.getTask(taskId!)).rejects.toMatchObject(violation("earlier request"));
  });

  test("that signs with a key of its own is detected", async () => {
    const { receipt } = (await direct.send("hello")).evidence!;
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    const header = JSON.parse(Buffer.from(receipt.jws.split(".")[0]!, "base64url").toString());
    const jws = await new CompactSign(Buffer.from(JSON.stringify(decodeJwt(receipt.jws))))
      .setProtectedHeader(header)
      .sign(privateKey);
    const { peer } = await through({ answer: ([frame]) => void Object.assign(marks(frame)[RECEIPT_KEY], { jws }) });
    await expect(peer.send("hello")).rejects.toMatchObject(violation("not signed with the agent's key"));
  });

  test("that names another of the caller's tasks, and cuts the stream, is detected", async () => {
    const other = await direct.send("an older answer");
    const { peer, calls } = await through({
      cutAfter: () => 1,
      answer: ([first]) => void Object.assign(first!.body.result.task, { id: other.taskId }),
    });
    await expect(collect(peer.send("chunks 5").text())).rejects.toMatchObject(violation());
    expect(calls).toEqual(["SendStreamingMessage"]);
  });

  test("goes unseen only for a caller who ignores receipts", async () => {
    const { peer } = await through({ answer: alter }, { dangerouslyIgnoreReceipts: true });
    expect((await collect(peer.send("chunks 3").text())).join("")).toBe("0,forged2,");
  });
});

describe("after a cut", async () => {
  const gates = new Map<string, () => void>();
  const halves = skill({
    description: "Writes, waits for the test, and writes again",
    async run(task) {
      const artifact = task.artifact("halves");
      const opened = new Promise<void>((resolve) => gates.set(task.input.text, resolve));
      for (const text of ["a,", "b,", "c,"]) await artifact.write(text);
      await opened;
      await task.progress("Nearly there");
      await artifact.write("d,");
    },
  });
  const slow = await startAgent({ skills: { halves } });

  /** Cuts the message's stream after its second chunk, and lets the task go on once it is subscribed to. */
  async function cutting(name: string, answer?: (frames: Frame[]) => unknown, dropId = false) {
    const probe = await connect(slow.url, { auth: bearer(slow.token) });
    let length = 0;
    for await (const event of probe.send(`probe ${name}`).events()) {
      length++;
      if (JSON.stringify(event).includes('"b,"')) break;
    }
    const since: unknown[] = [];
    const proxied = await through(
      {
        request(_, headers, { earlier }) {
          if (earlier > 0) since.push(headers["last-event-id"]);
          if (dropId) delete headers["last-event-id"];
        },
        cutAfter: ({ earlier }) => (earlier === 0 ? length : void gates.get(name)!()),
        answer: (frames, { earlier }) => void (earlier === 0 && answer?.(frames)),
      },
      {},
      slow,
    );
    return { ...proxied, since, run: proxied.peer.send(name) };
  }

  test("a Legate peer goes on from the last event, with nothing lost or repeated", async () => {
    const { run, calls, since } = await cutting("resumed");
    const [pieces, events] = await Promise.all([collect(run.text()), collect(run.events())]);
    expect(pieces).toEqual(["a,", "b,", "c,", "d,"]);
    expect(events.filter((event) => "task" in event)).toHaveLength(1);
    expect(JSON.stringify(events)).toContain("Nearly there");
    expect([calls, since]).toEqual([["SendStreamingMessage", "SubscribeToTask"], [expect.stringMatching(/^\d+$/)]]);
    expect(
      await verifyReceipt(
        (await run).evidence!,
        (await (await fetch(`${slow.url}.well-known/jwks.json`)).json()) as any,
      ),
    ).toMatchObject({ task: run.taskId });
  });

  test("a chunk that was altered before it is detected", async () => {
    const { run } = await cutting("altered", alter);
    await expect(collect(run.text())).rejects.toMatchObject(violation("before the cut"));
  });

  test("an artifact that was slipped in before it is detected, even with Last-Event-ID removed", async () => {
    const slipIn = (frames: Frame[]) =>
      Object.assign(chunks(frames)[1]!.body.result.artifactUpdate.artifact, { artifactId: "forged" });
    const { run } = await cutting("slipped", slipIn, true);
    await expect(collect(run.text())).rejects.toMatchObject(violation("before the cut"));
  });

  test("a task that has ended is fetched, and what was altered is withdrawn", async () => {
    const { peer, calls } = await through({
      answer: (frames, { earlier }) => (earlier === 0 ? alter(frames).slice(0, -2) : frames),
    });
    const run = peer.send("chunks 5");
    expect((await collect(run.text({ onReplace: () => "|" }))).join("").split("|")[1]).toBe(counting(5));
    expect((await run).text).toBe(counting(5));
    expect(calls).toEqual(["SendStreamingMessage", "SubscribeToTask", "GetTask"]);
  });
});

describe("a receipt", () => {
  test.each(["awaited", "read"])("of a run that is %s verifies offline, and only for what it covers", async (way) => {
    const run = direct.send("chunks 3");
    if (way === "read") await collect(run.text());
    const stored = JSON.stringify((await run).evidence);
    expect(await verifyReceipt(JSON.parse(stored), keys)).toMatchObject({
      agent: "Scripted agent",
      caller: { issuer: agent.issuer.url, subject: "alice" },
      task: run.taskId,
      state: "TASK_STATE_COMPLETED",
      signedAt: expect.any(Date),
    });
    for (const [from, to] of [
      ["1,", "7,"],
      ["chunks 3", "chunks 4"],
      ["alice", "bob"],
    ] as const) {
      const forged = stored.replace(from === "1," ? /(?<="(0,)?)1,/ : from, to);
      await expect(verifyReceipt(JSON.parse(forged), keys)).rejects.toMatchObject(violation());
    }
    await expect(verifyReceipt(JSON.parse(stored), { keys: [] })).rejects.toMatchObject(violation("not signed"));
  });

  test("is refused with a signature that is malformed, or made for something else", async () => {
    const evidence = (await direct.send("hello")).evidence!;
    const [header, payload, signature] = evidence.receipt.jws.split(".");
    const encode = (json: object) => Buffer.from(JSON.stringify(json)).toString("base64url");
    const [signed] = ((await (await fetch(`${agent.url}.well-known/agent-card.json`)).json()) as any).signatures;
    for (const jws of [
      "",
      `${header}.${payload}.`,
      `${header}.${encode({ ...decodeJwt(evidence.receipt.jws), iat: 1 })}.${signature}`,
      `${encode({ alg: "none", typ: "a2a-receipt+jwt" })}.${payload}.`,
      `${signed.protected}.${payload}.${signed.signature}`,
    ]) {
      const forged = { ...evidence, receipt: { ...evidence.receipt, jws } };
      await expect(verifyReceipt(forged, keys)).rejects.toMatchObject(violation());
    }
  });

  test("is kept without the webhook's credentials", async () => {
    const hook = await listen((_, response) => response.end());
    const own = await startAgent({ push: { allow: [new URL(hook.url).origin] } });
    const peer = await connect(own.url, { auth: bearer(own.token) });
    const push = { url: hook.url, token: "s3cret", authentication: { scheme: "Bearer", credentials: "s3cret" } };
    const { evidence } = await peer.send("hello", { push });
    expect(JSON.stringify(evidence)).not.toContain("s3cret");
    expect((await verifyReceipt(evidence!, await discover(own.url))).state).toBe("TASK_STATE_COMPLETED");
    await own.close();
  });

  test("is checked with the key that the operator pinned", async () => {
    const key = keys.keys.find(({ kty }) => kty === "EC");
    const pem = createPublicKey({ key, format: "jwk" }).export({ type: "spki", format: "pem" }).toString();
    expect((await (await connect(agent.url, { auth, keys: [pem] })).send("hello")).evidence).toBeDefined();
  });

  test("shares its signature with those made at the same time, and shows none of their claims", async () => {
    const own = keysInUse({ current: await newGeneration(), previous: [] });
    const signer = new ReceiptSigner({ get: async () => own });
    const call = (n: number) => ({
      agent: "A",
      caller: { issuer: "i", subject: `caller ${n}` } as any,
      operation: "GetTask" as const,
      request: { id: `t${n}` },
      nonce: undefined,
      relayed: true,
    });
    const tasks = Array.from({ length: 70 }, (_, n) => ({
      id: `t${n}`,
      contextId: "c",
      status: { state: "TASK_STATE_WORKING" as const },
    }));
    const signed: any[] = await Promise.all(tasks.map((task, n) => attestResult(signer, call(n), task)));
    for (const [n, task] of tasks.entries()) {
      const evidence = { ...call(n), receipt: signed[n].metadata[RECEIPT_KEY], events: [{ task }] };
      expect(await verifyReceipt(evidence, own.jwks)).toMatchObject({
        caller: { subject: `caller ${n}` },
        relayed: true,
      });
    }
    const signatures = new Set<string>(signed.map(({ metadata }) => metadata[RECEIPT_KEY].jws));
    expect(signatures.size).toBe(3);
    for (const jws of signatures) {
      const { payload } = await jwtVerify(jws, createLocalJWKSet(own.jwks), { typ: "a2a-receipt+jwt" });
      expect(Object.keys(payload)).toEqual(["iat", "digests"]);
    }
  });

  test.each(["JSONRPC", "HTTP+JSON", "GRPC"] as const)("holds for any content over %s", async (binding) => {
    const peer = await connect(agent.url, { auth, binding });
    const json = fc.jsonValue({ maxDepth: 3, stringUnit: "binary" });
    const text = fc.string({ unit: "binary" });
    const extras = { filename: text, metadata: fc.dictionary(text, json, { maxKeys: 2, noNullPrototype: true }) };
    const part = fc.oneof(
      fc.record({ text: text.map((value) => `.${value}`), ...extras }, { requiredKeys: ["text"] }),
      fc.record({ data: json, ...extras }, { requiredKeys: ["data"] }),
      fc.record({ raw: fc.uint8Array().map((bytes) => Buffer.from(bytes).toString("base64url")) }),
    );
    const property = fc.property(fc.array(part, { minLength: 1, maxLength: 3 }), fc.boolean(), async (parts, read) => {
      const run = peer.send(parts);
      if (read) await collect(run.events());
      const stored = JSON.parse(JSON.stringify((await run).evidence));
      expect((await verifyReceipt(stored, keys)).state).toBe("TASK_STATE_COMPLETED");
    });
    await fc.assert(property, { numRuns: 40 });
  });

  test("is accepted from a key that was made after the client connected", async () => {
    const own = await startAgent();
    const peer = await connect(own.url, { auth: bearer(own.token) });
    const headerOf = async () => (await peer.send("hello")).evidence!.receipt.jws.split(".")[0];
    const before = await headerOf();
    const store = await own.agent.store!.open({ log: (await import("pino")).pino({ level: "silent" }) });
    await updateSigningKeys(store, async (generations) => rotate(await rotate(generations, "publish"), "switch"));
    await store.close();
    await expect.poll(headerOf, { interval: 250 }).not.toBe(before);
  });
});
