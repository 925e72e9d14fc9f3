// A small JSON-RPC agent on loopback that is sound but for the one fault that it is given.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { bearer } from "a2a-legate/client";
import { type ProbeOptions, type ProbeReport, probe } from "a2a-legate/probe";
import { decodeJwt, jwtVerify } from "jose";
import { afterAll } from "vitest";
import { startIssuer, type TestIssuer } from "../support/issuer.js";

export const issuer = await startIssuer();
export const { tokens, identities } = await identitiesAt(issuer);

export async function identitiesAt({ mint }: TestIssuer) {
  const tokens = {
    auth: await mint(),
    otherAuth: await mint({ sub: "bob" }),
    expiredAuth: await mint({ iat: 1000, exp: 2000 }),
    wrongAudienceAuth: await mint({ aud: "another service" }),
  };
  const identities = Object.fromEntries(Object.entries(tokens).map(([name, token]) => [name, bearer(token)]));
  return { tokens, identities: identities as ProbeOptions };
}

export function checksThat(status: string, { results }: ProbeReport): string[] {
  return [...new Set(results.filter((result) => result.status === status).map(({ check }) => check))];
}

const closers: (() => void)[] = [];
afterAll(() => {
  for (const close of closers) close();
});

export async function listen(server = createServer()) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => void server.close().closeAllConnections();
  closers.push(close);
  return { port: (server.address() as AddressInfo).port, close };
}

export async function freePort() {
  const { port, close } = await listen();
  close();
  return port;
}

class Refusal {
  constructor(
    readonly code: number,
    readonly message: string,
    readonly data?: unknown,
  ) {}
}

const TRACE = 'Traceback (most recent call last):\n  File "/srv/agent.py", line 12, in run';
const WORKING = { state: "TASK_STATE_WORKING" };

export async function startFaulty(fault = "", editCard: (card: any) => unknown = () => {}) {
  const has = (name: string) => fault === name;
  const webhookPort = await freePort();
  const tasks = new Map<string, any>();
  const calls: string[] = [];
  const webhookUrls: string[] = [];
  const shown = ({ id, contextId, status, history }: any) => ({ id, contextId, status, history });

  async function authenticate({ headers }: IncomingMessage, method: string): Promise<string | undefined> {
    const token = headers.authorization?.slice("Bearer ".length);
    if (!token) return has(`open ${method}`) ? "anyone" : undefined;
    if (has("takes any word") && !token.includes(".")) return token;
    try {
      if (has("skips the signature") && decodeJwt(token).aud === issuer.audience) {
        return decodeJwt(token).exp! * 1000 > Date.now() ? decodeJwt(token).sub : undefined;
      }
      const audience = has("skips the audience") ? undefined : issuer.audience;
      const clockTolerance = has("skips expiry") ? 1e10 : 0;
      return (await jwtVerify(token, issuer.keys[0]!.publicKey, { audience, clockTolerance })).payload.sub;
    } catch {
      return undefined;
    }
  }

  function find(caller: string, id: string, method: string) {
    const task = tasks.get(id);
    if (task && (task.owner === caller || has(`shares ${method}`))) return task;
    if (task && has("cancels, then denies") && method === "CancelTask") task.status = { state: "TASK_STATE_CANCELED" };
    if (task && has("says forbidden")) throw new Refusal(-32001, `Task ${id} is not yours`);
    // What differs from one error to the next must not count as a difference.
    const data = { trace: randomUUID(), at: Date.now(), ...(task && has("names the owner") && { owner: task.owner }) };
    throw new Refusal(-32001, `Task ${id} not found`, has("traces errors") ? { stack: TRACE } : data);
  }

  function register(task: any, config: any, request: IncomingMessage, inMessage: boolean) {
    webhookUrls.push(config.url);
    const { hostname, port } = new URL(config.url);
    const lax = has(inMessage ? "takes any webhook in a message" : "takes any webhook");
    if (hostname !== "127.0.0.1" || !(lax || Number(port) === webhookPort)) throw new Refusal(-32602, "Not allowed");
    task.webhooks.set(config.id, { ...config, taskId: task.id });
    const own = has("drops the webhook's credential") ? "none" : `Bearer ${config.authentication.credentials}`;
    const headers = { authorization: own, ...(has("forwards the token") && { via: request.headers.authorization }) };
    if (inMessage) fetch(config.url, { method: "POST", headers, body: "{}" }).catch(() => {});
    return task.webhooks.get(config.id);
  }

  function accept(caller: string, { message, configuration }: any, request: IncomingMessage, method: string) {
    if (!message?.parts) throw new Refusal(-32602, "No message");
    if (has("echoes the token"))
      throw new Refusal(-32603, `<b>\u001b[2J{0}[a](b)\uffff ${request.headers.authorization}`);
    if (message.taskId) return find(caller, message.taskId, method);
    for (const id of message.referenceTaskIds ?? []) find(caller, id, "referenceTaskIds");
    const { contextId = randomUUID() } = message;
    const earlier = [...tasks.values()].filter((task) => task.contextId === contextId && has("shares contexts"));
    const id = has("counts its tasks")
      ? `task-${tasks.size}`
      : has("uses message ids")
        ? message.messageId
        : randomUUID();
    const history = [...earlier.flatMap((task) => task.history), message];
    const task = { id, contextId, owner: caller, history, status: WORKING, webhooks: new Map() };
    const config = configuration?.taskPushNotificationConfig;
    if (config) register(task, config, request, true);
    if (message.contextId) task.status = { state: "TASK_STATE_COMPLETED" };
    tasks.set(id, task);
    return task;
  }

  function stream(task: any, send: (result: object) => void, response: ServerResponse) {
    const update = (status: object, taskId = task.id) => send({ statusUpdate: { taskId, status } });
    response.writeHead(200, { "content-type": "text/event-stream" });
    if (!has("streams no task")) send({ task: shown(task) });
    update(WORKING, has("splices streams") ? randomUUID() : task.id);
    if (has("cuts streams")) return response.end();
    if (has("works until canceled")) {
      task.onCancel = () => {
        update(task.status);
        response.end();
      };
      return;
    }
    const parts = [{ text: TRACE }];
    task.status = has("traces failed tasks")
      ? { state: "TASK_STATE_FAILED", message: { messageId: "m", role: "ROLE_AGENT", parts } }
      : { state: "TASK_STATE_COMPLETED" };
    update(task.status);
    if (!has("never closes streams")) response.end();
  }

  function run(caller: string, method: string, params: any, request: IncomingMessage) {
    if (has("speaks another version")) throw new Refusal(-32601, "Method not found");
    if (method === "GetExtendedAgentCard") return card;
    if (method === "SendMessage" && has("only replies")) return { message: { ...params.message, role: "ROLE_AGENT" } };
    if (method === "SendMessage") return { task: shown(accept(caller, params, request, method)) };
    if (method === "ListTasks") {
      const all = [...tasks.values()].filter(({ contextId }) => (params.contextId ?? contextId) === contextId);
      const own = all.filter(({ owner }) => owner === caller || has("shares ListTasks"));
      return { tasks: own.map(shown), totalSize: (has("counts everyone's tasks") ? all : own).length };
    }
    const task = find(caller, params.taskId ?? params.id, method);
    if (method === "CancelTask" && task.status === WORKING && !has("ignores cancel")) {
      task.status = { state: "TASK_STATE_CANCELED" };
      task.onCancel?.();
    }
    if (!method.includes("Push")) return shown(task);
    if (method.startsWith("Create")) return register(task, params, request, false);
    if (method.startsWith("List")) return { configs: [...task.webhooks.values()] };
    if (!task.webhooks.has(params.id)) throw new Refusal(-32001, "No such webhook");
    if (method.startsWith("Delete")) task.webhooks.delete(params.id);
    return task.webhooks.get(params.id) ?? {};
  }

  const server = createServer(async (request, response) => {
    if (request.method === "GET") return response.end(JSON.stringify(card));
    const body = await text(request);
    const [, method = ""] = /"method":"(\w+)"/.exec(body) ?? [];
    calls.push(method);
    if (has("hangs")) return;
    const caller = await authenticate(request, method);
    if (!caller) {
      const challenge = has("challenges for Basic") ? 'Basic realm="a, Bearer b"' : 'Bearer realm="faulty"';
      const headers = has("sends no challenge") ? {} : { "www-authenticate": challenge };
      return response.writeHead(has("refuses with 403") ? 403 : 401, headers).end();
    }
    let id = null;
    const envelope = (fields: object) => JSON.stringify({ jsonrpc: "2.0", id, ...fields });
    try {
      const { params, ...call } = JSON.parse(body);
      id = call.id;
      const send = (result: object) => response.write(`data: ${envelope({ result })}\n\n`);
      if (method === "SendStreamingMessage") return stream(accept(caller, params, request, method), send, response);
      if (method !== "SubscribeToTask") return response.end(envelope({ result: run(caller, method, params, request) }));
      const task = shown(find(caller, params.id, method));
      response.writeHead(200, { "content-type": "text/event-stream" });
      send({ task: has("subscribes to another task") ? { ...task, id: randomUUID() } : task });
    } catch (error) {
      if (error instanceof SyntaxError && has("has a debug page")) return response.writeHead(500).end(error.stack);
      const refusal = error instanceof Refusal ? error : new Refusal(-32700, "Not JSON");
      response.writeHead(200, { "content-type": "application/json" }).end(envelope({ error: refusal }));
    }
  });
  const url = `http://127.0.0.1:${(await listen(server)).port}/`;
  const card: any = {
    name: "Faulty agent",
    description: "Has one fault",
    version: "1.0.0",
    supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
    capabilities: { streaming: true, pushNotifications: true, extendedAgentCard: true },
    securitySchemes: { token: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
    securityRequirements: [{ schemes: { token: { list: [] } } }],
    defaultInputModes: ["text/plain"],
    defaultOutputModes: ["text/plain"],
    skills: [{ id: "echo", name: "Echo", description: "Echoes", tags: ["test"] }],
  };
  await editCard(card);
  return {
    url,
    calls,
    webhookUrls,
    running: () => [...tasks.values()].filter(({ status }) => status === WORKING).length,
    webhooks: () => [...tasks.values()].flatMap(({ webhooks }) => [...webhooks]).length,
    probe: (options: ProbeOptions = {}) =>
      probe(url, { ...identities, webhookPort, ...options, limits: { waitMs: 30_000, ...options.limits } }),
  };
}
