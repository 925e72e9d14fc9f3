import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { type Agent, jwt, type ServeOptions, type Skill, serve, sqlite } from "a2a-legate";
import { EventSourceParserStream } from "eventsource-parser/stream";
import { afterAll } from "vitest";
import { scriptedAgent } from "../../examples/scripted-agent/agent.js";
import { ROOT, startSource } from "./cli.js";
import { startIssuer, type TestIssuer } from "./issuer.js";
import { tempDir } from "./temp.js";

const open: { close(): Promise<void> }[] = [];

afterAll(() => Promise.all(open.map((server) => server.close())));

export function userMessage(content: string | object[], fields: object = {}) {
  const parts = typeof content === "string" ? [{ text: content }] : content;
  return { messageId: randomUUID(), role: "ROLE_USER", parts, ...fields };
}

/** All the text of a task's artifacts. */
export function artifactText(task: any): string {
  return (task.artifacts ?? []).flatMap(({ parts }: any) => parts.map(({ text }: any) => text ?? "")).join("");
}

/** Calls 1.0 JSON-RPC by hand, so that a test of the server does not depend on our client. */
export function rawCaller(url: string, token: string, headers: Record<string, string> = {}) {
  const post = (method: string, params: unknown, init: RequestInit = {}) =>
    fetch(url, {
      ...init,
      method: "POST",
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
      headers: {
        authorization: `Bearer ${token}`,
        "content-type": "application/json",
        "a2a-version": "1.0",
        ...headers,
        ...init.headers,
      },
    });
  /** The whole JSON-RPC answer, with its HTTP status. */
  const rpc = async (method: string, params: unknown, init?: RequestInit): Promise<any> => {
    const response = await post(method, params, init);
    return { status: response.status, headers: response.headers, ...((await response.json()) as object) };
  };
  const call = async (method: string, params: unknown, init?: RequestInit) => {
    const { result, error } = await rpc(method, params, init);
    if (error) throw Object.assign(new Error(error.message), error);
    return result;
  };
  /** `next()` gives each StreamResponse with its SSE `id`, an `{ error }`, or undefined at the end. */
  const stream = async (method: string, params: unknown, headers: Record<string, string> = {}) => {
    const response = await post(method, params, { headers });
    if (!response.headers.get("content-type")?.startsWith("text/event-stream")) {
      const { error } = (await response.json()) as any;
      throw Object.assign(new Error(error.message), error);
    }
    const reader = response
      .body!.pipeThrough(new TextDecoderStream())
      .pipeThrough(new EventSourceParserStream())
      .getReader();
    const next = async (): Promise<any> => {
      const { value } = await reader.read();
      if (!value) return undefined;
      const { result, error } = JSON.parse(value.data);
      return { id: value.id, ...result, ...(error && { error }) };
    };
    const rest = async () => {
      const events = [];
      for (let event = await next(); event; event = await next()) events.push(event);
      return events;
    };
    return { next, rest, close: () => reader.cancel() };
  };
  return {
    post,
    rpc,
    call,
    stream,
    /** A blocking send, giving the task. */
    send: async (content: string | object[], fields?: object) =>
      (await call("SendMessage", { message: userMessage(content, fields) })).task,
    /** A send that does not wait, giving the task. */
    start: async (content: string | object[], fields?: object) =>
      (await call("SendMessage", { message: userMessage(content, fields), configuration: { returnImmediately: true } }))
        .task,
    get: (id: string) => call("GetTask", { id }),
    state: async (id: string) => (await call("GetTask", { id })).status.state as string,
  };
}

export type RawCaller = ReturnType<typeof rawCaller>;

async function callersOf(url: string, issuer: TestIssuer) {
  const token = await issuer.mint();
  return {
    url,
    issuer,
    /** Alice's. */
    token,
    alice: rawCaller(url, token),
    as: async (claims: Record<string, unknown>) => rawCaller(url, await issuer.mint(claims)),
  };
}

/**
 * Serves the scripted agent in this process, on SQLite in a fresh folder and with `jwt()` on a loopback issuer.
 * `definition` overrides any of that. The server is closed when the test file ends.
 */
export async function startAgent(
  definition: Partial<Agent> = {},
  options: ServeOptions & { issuer?: TestIssuer } = {},
) {
  const { issuer = await startIssuer(), dataDir = tempDir(), ...serving } = options;
  const storePath = join(dataDir, "tasks.db");
  const grants = { issuers: [issuer.url], audience: issuer.audience };
  const agent = scriptedAgent({ auth: jwt(issuer.options), store: sqlite(storePath), grants, ...definition });
  const limits = { shutdownMs: 50, ...serving.limits };
  const server = await serve(agent, { port: 0, dataDir, ...serving, limits });
  open.push(server);
  return { ...(await callersOf(server.url, issuer)), server, agent, dataDir, storePath, close: server.close };
}

/** Serves an agent that has just this skill. */
export function startSkill(skill: Omit<Skill<any>, "description">, options?: Parameters<typeof startAgent>[1]) {
  return startAgent({ skills: { test: { description: "Under test", ...skill } } }, options);
}

/** Runs the scripted agent, or a `program` with its flags, as a process that can be killed. */
export async function startScripted(
  options: {
    store?: string;
    issuer?: TestIssuer;
    port?: number;
    args?: string[];
    env?: Record<string, string>;
    program?: string;
  } = {},
) {
  const { store = join(tempDir(), "tasks.db"), issuer = await startIssuer(), port = 0, args = [], env } = options;
  const flags = ["--port", `${port}`, "--issuer", issuer.url, "--audience", issuer.audience, "--store", store];
  const process = startSource(options.program ?? `${ROOT}examples/scripted-agent/main.ts`, [...flags, ...args], {
    env,
  });
  const [, url] = await process.waitFor(/Serving at (\S+)\n/);
  return { ...(await callersOf(url!, issuer)), ...process, store };
}
