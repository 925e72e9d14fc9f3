import { createHash, generateKeyPairSync, sign } from "node:crypto";
import { createReceiver, type ReceiverOptions } from "a2a-legate/push";
import express from "express";
import { describe, expect, test } from "vitest";
import { startHttp } from "../net/loopback.js";
import { gate } from "../support/gate.js";

const EXTENSION = "urn:a2a-legate:webhook-signature:v1";
const PLAIN: any = { url: "https://agent.example/", card: { capabilities: {} } };

const status = (state = "TASK_STATE_WORKING", taskId = "t1", timestamp?: string) => ({
  statusUpdate: { taskId, contextId: "c", status: { state, timestamp } },
});

function newKey() {
  const { privateKey, publicKey } = generateKeyPairSync("ed25519");
  return { privateKey, jwk: publicKey.export({ format: "jwk" }) };
}

/** An agent that only publishes keys. */
async function startSigner() {
  const keys = [newKey()];
  const { origin, close } = await startHttp((_, response) =>
    response.end(JSON.stringify({ keys: keys.map(({ jwk }) => jwk) })),
  );
  const card = { capabilities: { extensions: [{ uri: EXTENSION, params: { jwksUrl: `${origin}/jwks` } }] } };
  return { url: origin, card, keys, close } as any;
}

/** Signs as docs/push.md describes. */
function signed(url: string, key, seq: number, event: object, ageSeconds = 0) {
  const id = `msg_${createHash("sha256").update(url).digest("hex").slice(0, 32)}_0_${seq}`;
  const timestamp = `${Math.floor(Date.now() / 1000) - ageSeconds}`;
  const signature = sign(null, Buffer.from(`${id}.${timestamp}.${JSON.stringify(event)}`), key.privateKey);
  return {
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1a,${signature.toString("base64")}`,
  };
}

describe.each(["node", "fetch"])("the %s handler", (face) => {
  async function setUp(agent = PLAIN, limits: ReceiverOptions["limits"] = {}, own: object = { taskId: "t1" }) {
    const { server, origin } = await startHttp();
    const url = `${origin}/hooks`;
    const receiver = createReceiver({ url, limits });
    server.on("request", receiver.node);
    const events: any[] = [];
    const inbox = receiver.expect(agent, { onEvent: (event) => events.push(event), ...own });
    const send = face === "node" ? fetch : receiver.fetch;
    async function post(event, headers: object = {}, token = inbox.config.token) {
      const body = event.constructor === Object ? JSON.stringify(event) : event;
      const all = { "x-a2a-notification-token": token, ...headers };
      return (await send(new Request(url, { method: "POST", body, headers: all, duplex: "half" }))).status;
    }
    return { receiver, inbox, events, post, send, url };
  }

  test("a token opens its own inbox, for its own task", async () => {
    const { receiver, inbox, events, post, send, url } = await setUp();
    const other = receiver.expect(PLAIN, { taskId: "t2", onEvent: () => {} });
    expect(await post(status(), {}, "")).toBe(401);
    expect(await post(status(), {}, "guess")).toBe(401);
    expect(await post(status(), {}, other.config.token)).toBe(403);
    expect(await post({ message: { messageId: "m", role: "ROLE_AGENT", parts: [{ text: "" }] } })).toBe(403);
    expect((await send(new Request(url))).status).toBe(405);
    expect(events).toEqual([]);
    const headers = { "a2a-notification-token": inbox.config.token };
    expect((await send(new Request(url, { method: "POST", headers, body: JSON.stringify(status()) }))).status).toBe(
      204,
    );
    expect(events).toEqual([status()]);
    inbox.close();
    expect(await post(status())).toBe(401);
  });

  test("an agent that declares signing is believed only with a fresh signature for this URL", async () => {
    const agent = await startSigner();
    const [key] = agent.keys;
    const { events, post, url } = await setUp(agent);
    const event = status();
    const good = signed(url, key, 1, event);
    for (const headers of [
      {},
      signed(url, newKey(), 1, event),
      signed(url, key, 1, status("TASK_STATE_COMPLETED")),
      signed(url, key, 1, event, 600),
      signed(url, key, 1, event, -600),
      signed(`${url}/another`, key, 1, event),
      { ...good, "webhook-id": `${good["webhook-id"]}0` },
      { ...good, "webhook-signature": good["webhook-signature"].replace("v1a", "v1") },
      { ...good, "webhook-signature": "v1a,short" },
    ]) {
      expect(await post(event, headers)).toBe(401);
    }
    expect(await post(event, good, "guess")).toBe(401);
    expect(events).toEqual([]);
    expect(await post(event, { ...good, "webhook-signature": `v1,AAAA v1a,AAAA ${good["webhook-signature"]}` })).toBe(
      204,
    );
    expect(events).toEqual([event]);
  });

  test("a signed event is handled once, however its repeats arrive, unless handling it failed", async () => {
    const agent = await startSigner();
    const seen: string[] = [];
    const onEvent = async ({ statusUpdate }) => {
      if (seen.push(statusUpdate.status.timestamp) === 1) throw new Error("not now");
      await new Promise(setImmediate);
    };
    const { post, url } = await setUp(agent, {}, { taskId: "t1", onEvent });
    const send = (seq) => {
      const event = status(undefined, "t1", `${seq}`);
      return post(event, signed(url, agent.keys[0], seq, event));
    };
    expect(await send(1)).toBe(500);
    expect(await Promise.all([1, 1, 1].map(send))).toEqual([204, 204, 204]);
    expect([await send(2), await send(1)]).toEqual([204, 204]);
    expect(seen).toEqual(["1", "1", "2"]);
  });

  test("unsigned repeats are dropped, but equal chunks and a state that returns are not", async () => {
    const { events, post } = await setUp();
    const artifact = { artifactId: "a", parts: [{ text: "ha" }] };
    const chunk = { artifactUpdate: { taskId: "t1", contextId: "c", artifact, append: true } };
    const [dated, working, asking] = [status(undefined, "t1", "noon"), status(), status("TASK_STATE_INPUT_REQUIRED")];
    for (const event of [dated, chunk, chunk, dated, working, working, asking, working]) await post(event);
    expect(events).toEqual([dated, chunk, chunk, working, asking, working]);
  });

  test("an event that outruns the task's id waits for it", async () => {
    const impatient = await setUp(PLAIN, { bindMs: 1 }, {});
    expect(await impatient.post(status())).toBe(503);
    const { inbox, events, post } = await setUp(PLAIN, { bindMs: 60_000, openRequests: 1 }, {});
    const both = [post(status()), post(status())];
    expect(await Promise.race(both)).toBe(429);
    inbox.bind("t1");
    expect((await Promise.all(both)).sort()).toEqual([204, 429]);
    expect(events).toHaveLength(1);
    expect(() => inbox.bind("t2")).toThrow("another task");
  });

  test("old and new tokens both work during a rotation, and then the old one ends", async () => {
    const { inbox, post } = await setUp(PLAIN, { lingerMs: 1 });
    const old = inbox.config.token;
    await expect(inbox.rotate(() => Promise.reject(new Error("lost")))).rejects.toThrow("lost");
    const { opened, open } = gate();
    let next;
    const rotated = inbox.rotate((config) => {
      next = config;
      return opened;
    });
    expect(next).toMatchObject({ id: inbox.config.id, taskId: "t1" });
    expect([await post(status(), {}, old), await post(status(), {}, next.token)]).toEqual([204, 204]);
    open();
    await rotated;
    await expect.poll(() => post(status(), {}, old)).toBe(401);
    expect([inbox.config.token, await post(status())]).toEqual([next.token, 204]);
  });

  test("an inbox closes after its task ends, and can be opened again from its config", async () => {
    const { receiver, inbox, post } = await setUp(PLAIN, { lingerMs: 1 });
    const reopen = () => receiver.expect(PLAIN, { taskId: "t1", config: inbox.config, onEvent: () => {} });
    expect(reopen).toThrow("token of its own");
    expect(await post(status("TASK_STATE_COMPLETED"))).toBe(204);
    await expect.poll(() => post(status())).toBe(401);
    expect(reopen().config).toEqual(inbox.config);
    expect(await post(status())).toBe(204);
  });

  test("bad, large, deep, slow and frequent bodies are refused", async () => {
    const { events, post } = await setUp(PLAIN, { bodyBytes: 1000 });
    const endless = (bytes) => new ReadableStream({ start: (stream) => stream.enqueue(Buffer.alloc(bytes, " ")) });
    for (const body of ["{", "null", "[]", "{}", '{"task":{}}', '{"kind":"task"}', "[".repeat(200)]) {
      expect([body, await post(body)]).toEqual([body, 400]);
    }
    expect([await post(" ".repeat(1001)), await post(endless(1001))]).toEqual([413, 413]);
    expect(events).toEqual([]);
    expect(await (await setUp(PLAIN, { bodyMs: 20 })).post(endless(1))).toBe(408);
    const limited = await setUp(PLAIN, { requestsPerSecond: 1 });
    await expect.poll(() => limited.post(status()), { interval: 1 }).toBe(429);
  });

  test("a new key is fetched when it first signs, and without the keys nothing is believed", async () => {
    const agent = await startSigner();
    const { post, url } = await setUp(agent);
    expect(await post(status(), signed(url, agent.keys[0], 1, status()))).toBe(204);
    agent.keys[0] = newKey();
    await expect.poll(() => post(status(), signed(url, agent.keys[0], 2, status()))).toBe(204);
    await agent.close();
    const fresh = await setUp(agent);
    expect(await fresh.post(status(), signed(fresh.url, agent.keys[0], 1, status()))).toBe(503);
  });

  test("pinned keys demand a signature whatever the card says", async () => {
    const key = newKey();
    const { post, url } = await setUp(PLAIN, {}, { taskId: "t1", keys: { keys: [key.jwk] } });
    expect([await post(status()), await post(status(), signed(url, key, 1, status()))]).toEqual([401, 204]);
  });
});

test("keys outside the agent's origin are not trusted", async () => {
  const [agent, other] = [await startSigner(), await startSigner()];
  const receiver = createReceiver({ url: agent.url });
  expect(() => receiver.expect({ url: agent.url, card: other.card }, { onEvent: () => {} })).toThrow("own origin");
});

test("a plain HTTP URL beyond loopback is refused", () => {
  expect(() => createReceiver({ url: "http://hooks.example/" })).toThrow("dangerouslyAllowHttp");
});

test("in Express it works before a body parser, and asks for a repeat behind one", async () => {
  const app = express();
  const { origin } = await startHttp(app);
  const receiver = createReceiver({ url: origin });
  app.post("/before", receiver.node).use(express.json()).post("/behind", receiver.node);
  const { config } = receiver.expect(PLAIN, { taskId: "t1", onEvent: () => {} });
  const headers = { "content-type": "application/json", "x-a2a-notification-token": config.token };
  const post = async (path) =>
    (await fetch(origin + path, { method: "POST", headers, body: JSON.stringify(status()) })).status;
  expect([await post("/before"), await post("/behind")]).toEqual([204, 500]);
});
