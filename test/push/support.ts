import { createPublicKey, verify } from "node:crypto";
import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import type { Agent, PushOptions } from "a2a-legate";
import { expect, onTestFinished } from "vitest";
import { startHttp } from "../net/loopback.js";
import { type RawCaller, startAgent, userMessage } from "../support/agent.js";

export interface Post {
  path: string;
  headers: IncomingHttpHeaders;
  raw: Buffer;
  body: any;
  /** The event's number, from the delivery's id. */
  seq: number;
  /** Set once the post is answered. */
  status?: number;
}

type Answer = (post: Post, response: ServerResponse) => number | Promise<void>;

/** A plain webhook that records what it is sent. `answer` gives each post's status, or holds up its 204. */
export async function startHook(answer: Answer = () => 204) {
  const posts: Post[] = [];
  const http = await startHttp(async (request, response) => {
    const raw = await buffer(request).catch(() => undefined);
    if (!raw) return;
    const seq = Number(String(request.headers["webhook-id"]).split("_").at(-1));
    const post: Post = { path: request.url!, headers: request.headers, raw, body: JSON.parse(String(raw)), seq };
    posts.push(post);
    post.status = (await hook.answer(post, response)) ?? 204;
    response.writeHead(post.status).end();
  });
  const hook = {
    ...http,
    answer,
    posts,
    at: (path: string) => posts.filter((post) => post.path === path),
    /** The posts that `path` took, once they include the task's completion. */
    async completed(path = "/") {
      const taken = () => hook.at(path).filter(({ status }) => status === 204);
      await expect
        .poll(() => taken().some(({ body }) => /completed/i.test(stateIn(body))), { interval: 10 })
        .toBe(true);
      return taken();
    },
  };
  return hook;
}

export function stateIn(body: any): string {
  return (body.task ?? body.statusUpdate ?? body).status?.state ?? "";
}

export const FAST = { firstRetryMs: 10, maxRetryMs: 40 };

/** The scripted agent with short retries. It resolves no name, and only loopback origins are ever allowed. */
export async function startPushing(push: PushOptions, definition: Partial<Agent> = {}, options: object = {}) {
  const alerts: any[] = [];
  const resolve = () => Promise.reject(new Error("no names here"));
  const agent = await startAgent(
    { ...definition, push: { resolve, ...push, limits: { ...FAST, ...push.limits } } },
    { alerts: { onAlert: (alert) => void alerts.push(alert) }, ...options },
  );
  onTestFinished(agent.close);
  return { ...agent, alerts };
}

/** A blocking send with a config inside it, giving the task. */
export async function sendWith(caller: RawCaller, text: string, config: object, fields?: object) {
  const configuration = { taskPushNotificationConfig: config };
  return (await caller.call("SendMessage", { message: userMessage(text, fields), configuration })).task;
}

export const upTo = (last: number, first = 1) => Array.from({ length: last - first + 1 }, (_, n) => first + n);

export const getJson = async (url: string): Promise<any> => (await fetch(url)).json();

/** A verifier written from the Standard Webhooks specification. It shares no code with the product. */
export function isSigned({ headers, raw }: Pick<Post, "headers" | "raw">, jwks: { keys: any[] }) {
  const content = Buffer.concat([Buffer.from(`${headers["webhook-id"]}.${headers["webhook-timestamp"]}.`), raw]);
  const keys = jwks.keys.filter(({ crv }) => crv === "Ed25519").map((key) => createPublicKey({ key, format: "jwk" }));
  return String(headers["webhook-signature"])
    .split(" ")
    .map((entry) => entry.split(","))
    .some(
      ([kind, text]) => kind === "v1a" && keys.some((key) => verify(null, content, key, Buffer.from(text!, "base64"))),
    );
}
