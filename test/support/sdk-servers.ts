// The official SDK's servers as honest peers, on loopback. Each follows the scripted agent's `chunks N`, `wait MS`,
// `ask`, `reply`, `throw` and echo, and two scripts of its own:
//   `say`     completes with its answer in the status message alone
//   `halves`  writes "first,", waits for `release()`, then appends "second," and completes

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import express from "express";
import { afterAll } from "vitest";

export type SdkVersion = "1.0" | "0.3" | "0.2";

const closers: (() => void)[] = [];

afterAll(() => {
  for (const close of closers) close();
});

/** One SDK's way to say each thing. States have their 0.3 names. */
interface Voice {
  taskId: string;
  text: string;
  parts: unknown[];
  continues: boolean;
  textPart(text: string): unknown;
  task(): void;
  status(state: string, text?: string): void;
  artifact(parts: unknown[], append: boolean): void;
  reply(text: string): void;
}

function scripts() {
  const running = new Map<string, Voice>();
  const waiting = new Set<() => void>();
  const canceled = new Set<string>();
  const hold = (ms?: number) =>
    new Promise<void>((resolve) => {
      waiting.add(resolve);
      if (ms !== undefined) setTimeout(resolve, ms).unref();
    });

  async function execute(voice: Voice) {
    const [, verb = voice.text, count = 0] = /^(chunks|wait) (\d+)$/.exec(voice.text) ?? [];
    const write = (text: string, append = false) => voice.artifact([voice.textPart(text)], append);
    if (verb === "reply") return voice.reply("A plain reply");
    running.set(voice.taskId, voice);
    voice.task();
    voice.status("working");
    if (voice.continues) write(voice.text);
    else if (verb === "ask") return voice.status("input-required", "What should the artifact say?");
    else if (verb === "say") return voice.status("completed", "Said in passing");
    else if (verb === "throw") return voice.status("failed", "It went wrong");
    else if (verb === "chunks") for (let n = 0; n < Number(count); n++) write(`${n},`, n > 0);
    else if (verb === "wait") {
      await hold(Number(count));
      if (canceled.has(voice.taskId)) return;
      write("done");
    } else if (verb === "halves") {
      write("first,");
      await hold();
      write("second,", true);
    } else voice.artifact(voice.parts, false);
    voice.status("completed");
  }

  return {
    execute,
    async cancelTask(taskId: string) {
      canceled.add(taskId);
      running.get(taskId)?.status("canceled");
    },
    release() {
      for (const resolve of waiting) resolve();
      waiting.clear();
    },
  };
}

const CARD = {
  name: "SDK agent",
  description: "Follows a script",
  version: "1.0.0",
  defaultInputModes: ["text/plain"],
  defaultOutputModes: ["text/plain"],
  skills: [{ id: "script", name: "Script", description: "Follows the script", tags: ["test"] }],
};

type Scripts = ReturnType<typeof scripts>;

async function mountLatest(app: express.Express, url: string, script: Scripts, capabilities: object) {
  const sdk = await import("@a2a-js/sdk");
  const { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } = await import("@a2a-js/sdk/server");
  const { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } = await import("@a2a-js/sdk/server/express");
  const card = sdk.AgentCard.fromJSON({
    ...CARD,
    capabilities,
    supportedInterfaces: [
      { url, protocolBinding: "JSONRPC", protocolVersion: "1.0" },
      { url: `${url}rest`, protocolBinding: "HTTP+JSON", protocolVersion: "1.0" },
    ],
  });
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), {
    cancelTask: script.cancelTask,
    execute({ taskId, contextId, userMessage, task }, bus) {
      const message = (text: string) => ({ messageId: randomUUID(), contextId, role: "ROLE_AGENT", parts: [{ text }] });
      const parts = userMessage.parts.map((part) => sdk.Part.toJSON(part)) as { text?: string }[];
      const fresh = { id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } };
      return script.execute({
        taskId,
        parts,
        text: parts[0]?.text ?? "",
        continues: task !== undefined,
        textPart: (text) => ({ text }),
        task: () => bus.publish(AgentEvent.task(task ?? sdk.Task.fromJSON(fresh))),
        reply: (text) => bus.publish(AgentEvent.message(sdk.Message.fromJSON(message(text)))),
        status(name, text) {
          const status = {
            state: `TASK_STATE_${name.toUpperCase().replace("-", "_")}`,
            message: text && message(text),
          };
          bus.publish(AgentEvent.statusUpdate(sdk.TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status })));
        },
        artifact(parts, append) {
          const update = { taskId, contextId, artifact: { artifactId: "answer", parts }, append };
          bus.publish(AgentEvent.artifactUpdate(sdk.TaskArtifactUpdateEvent.fromJSON(update)));
        },
      });
    },
  });
  const options = { requestHandler, userBuilder: UserBuilder.noAuthentication };
  app.use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }));
  app.use("/rest", restHandler(options));
  app.use(jsonRpcHandler(options));
}

function taggedExecutor(script: Scripts) {
  return {
    cancelTask: script.cancelTask,
    async execute({ taskId, contextId, userMessage, task }: any, bus: any) {
      const textPart = (text: string) => ({ kind: "text", text });
      const message = (text: string) => ({
        kind: "message",
        messageId: randomUUID(),
        contextId,
        role: "agent",
        parts: [textPart(text)],
      });
      await script.execute({
        taskId,
        parts: userMessage.parts,
        text: userMessage.parts[0]?.text ?? "",
        continues: task !== undefined,
        textPart,
        // As in these versions' samples, a task that is continued is not announced again.
        task: () => task ?? bus.publish({ kind: "task", id: taskId, contextId, status: { state: "submitted" } }),
        reply: (text) => bus.publish(message(text)),
        status(state, text) {
          const status = { state, ...(text && { message: message(text) }) };
          bus.publish({ kind: "status-update", taskId, contextId, status, final: state !== "working" });
        },
        artifact(parts, append) {
          bus.publish({
            kind: "artifact-update",
            taskId,
            contextId,
            artifact: { artifactId: "answer", parts },
            append,
          });
        },
      });
      bus.finished();
    },
  };
}

async function mountV03(app: express.Express, url: string, script: Scripts, capabilities: object) {
  const { DefaultRequestHandler, InMemoryTaskStore } = await import("a2a-sdk-0.3/server");
  const { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } = await import("a2a-sdk-0.3/server/express");
  const additionalInterfaces = [{ url: `${url}rest`, transport: "HTTP+JSON" }];
  const card = { ...CARD, capabilities, url, protocolVersion: "0.3.0", additionalInterfaces };
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), taggedExecutor(script));
  const options = { requestHandler, userBuilder: UserBuilder.noAuthentication };
  app.use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }));
  app.use("/rest", restHandler(options));
  app.use(jsonRpcHandler(options));
}

async function mountV02(app: express.Express, url: string, script: Scripts, capabilities: object) {
  const { A2AExpressApp, DefaultRequestHandler, InMemoryTaskStore } = await import("a2a-sdk-0.2/server");
  const card = { ...CARD, capabilities, url };
  new A2AExpressApp(new DefaultRequestHandler(card, new InMemoryTaskStore(), taggedExecutor(script))).setupRoutes(
    app as any,
  );
}

const MOUNTS = { "1.0": mountLatest, "0.3": mountV03, "0.2": mountV02 };

/** JSON-RPC is at `url`, and REST, which 0.2 lacks, beneath it. The server is closed when the test file ends. */
export async function startSdkServer(version: SdkVersion, { streaming = true } = {}) {
  const app = express();
  const server = createServer(app).listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const script = scripts();
  await MOUNTS[version](app, url, script, { streaming });
  const close = () => void server.close().closeAllConnections();
  closers.push(close);
  return { url, close, release: script.release, cutConnections: () => server.closeAllConnections() };
}
