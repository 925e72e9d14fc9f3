// A caller behind a load balancer: each request goes to any replica, and is sent again after a fault. It speaks
// JSON-RPC by hand, so that Legate's own client cannot paper over what the servers say.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Message, Task } from "a2a-legate";
import { createParser } from "eventsource-parser";
import { type History, type NumberedEvent, type Script, SETTLED, statusOf, taskIdOf } from "./history.js";
import type { Random } from "./random.js";

const REQUEST_MS = 3000;
const RETRY_MS = 100;
/** As JSON-RPC says it, and as a server says it that has yet to learn which binding is meant. */
const UNAVAILABLE = [-32000, 503];
const NOT_CANCELABLE = -32002;
const UNSUPPORTED = -32004;

export class Caller {
  constructor(
    private readonly urls: readonly string[],
    private readonly history: History,
    private readonly random: Random,
    private readonly stop: AbortSignal,
  ) {}

  /** One task after another, until the run stops. */
  async work(pauseMs: number): Promise<void> {
    while (!this.stop.aborted) {
      const resumable = this.random.oneIn(2);
      let task = await this.#turn({ metadata: { resumable } });
      while (task?.status.state === "TASK_STATE_INPUT_REQUIRED") task = await this.#turn({ taskId: task.id });
      await sleep(pauseMs);
    }
  }

  /** Sends one message in one of several ways, and gives the task once it has settled. */
  async #turn(fields: Partial<Message>): Promise<Task | undefined> {
    const { random } = this;
    const script: Script = {
      chunks: random.between(1, 12),
      gapMs: random.pick([0, 20, 60, 200]),
      asks: random.oneIn(4),
    };
    const message = {
      messageId: randomUUID(),
      role: "ROLE_USER",
      parts: [{ text: JSON.stringify(script) }],
      ...fields,
    };
    const way = random.pick(["block", "stream", "subscribe", "cancel"]);
    const params = { message, configuration: { returnImmediately: way === "subscribe" || way === "cancel" } };

    let last: NumberedEvent | undefined;
    let id: string | undefined;
    while (!id && !this.stop.aborted) {
      if (way === "stream") last = await this.#stream("SendStreamingMessage", params);
      id = way === "stream" ? last && taskIdOf(last.event) : (await this.#call("SendMessage", params))?.id;
    }
    if (!id) return undefined;
    this.history.accepted.push({ messageId: message.messageId, taskId: id });
    if (way === "cancel") {
      await sleep(random.between(0, script.chunks * script.gapMs));
      await this.#call("CancelTask", { id }, NOT_CANCELABLE);
    }
    while (!this.stop.aborted) {
      const task = await this.#call("GetTask", { id });
      if (task && SETTLED.test(task.status.state)) return task;
      last = (await this.#stream("SubscribeToTask", { id }, last?.seq, UNSUPPORTED)) ?? last;
    }
    return undefined;
  }

  async #call(method: string, params: object, excused?: number): Promise<Task | undefined> {
    const answer = await this.#post(method, params)
      .then((response) => response.json())
      .catch(() => ({}));
    const { result, error } = answer as { result?: Task | { task: Task }; error?: { code: number } };
    const task = result && "task" in result ? result.task : result;
    if (task) this.history.tasks.push(task);
    else await this.#failed(method, error, excused);
    return task;
  }

  /** Reads until the task settles or the connection ends, and gives the last event. */
  async #stream(method: string, params: object, after?: number, excused?: number): Promise<NumberedEvent | undefined> {
    const events: NumberedEvent[] = [];
    let error: { code: number } | undefined;
    let settled = false;
    const parser = createParser({
      onEvent({ id, data }) {
        const answer = JSON.parse(data);
        error ??= answer.error;
        if (!answer.result) return;
        events.push({ seq: Number(id), event: answer.result });
        settled = SETTLED.test(statusOf(answer.result)?.state ?? "");
      },
    });
    try {
      const response = await this.#post(method, params, after);
      if (!response.headers.get("content-type")?.startsWith("text/event-stream")) {
        ({ error } = (await response.json()) as { error: { code: number } });
      } else {
        for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
          parser.feed(text);
          if (settled) break;
        }
      }
    } catch {
      // A cut connection is one of the faults.
    }
    if (events[0]) this.history.streams.push({ taskId: taskIdOf(events[0].event), after, events });
    if (!settled) await this.#failed(method, error, excused);
    return events.at(-1);
  }

  async #failed(method: string, error: { code: number } | undefined, excused?: number): Promise<void> {
    if (error && !UNAVAILABLE.includes(error.code) && error.code !== excused) {
      this.history.surprises.push(`${method} gave ${JSON.stringify(error)}`);
    }
    await sleep(RETRY_MS);
  }

  #post(method: string, params: object, after?: number): Promise<Response> {
    const resume = after === undefined ? undefined : { "last-event-id": String(after) };
    return fetch(this.urls[Math.floor(Math.random() * this.urls.length)] as string, {
      method: "POST",
      headers: { "content-type": "application/json", "a2a-version": "1.0", ...resume },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
      signal: AbortSignal.timeout(REQUEST_MS),
    });
  }
}
