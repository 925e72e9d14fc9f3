// The same blocking send in each JSON dialect, against Legate's own 1.0 JSON-RPC.

import { randomUUID } from "node:crypto";
import type { Bench, Server } from "../bench.js";
import { payload, sendParams, wrongAnswer } from "../calls.js";
import { driveHttp, type Figure } from "../load.js";
import type { Row } from "../report.js";

interface Answer {
  result?: Answer;
  task?: Answer;
  status?: { state: string };
  artifacts?: { parts: { text?: string }[] }[];
}

interface Spelling {
  path: string;
  /** Clients of the older dialects send none. */
  version: string;
  body(text: string): object;
}

const rpc = (method: string, params: object): object => ({ jsonrpc: "2.0", id: 1, method, params });

const BASELINE = "1.0 JSON-RPC";

const SPELLINGS: Record<string, Spelling> = {
  [BASELINE]: { path: "/", version: "1.0", body: (text) => rpc("SendMessage", sendParams(text)) },
  "1.0 REST": { path: "/message:send", version: "1.0", body: sendParams },
  "0.3 JSON-RPC": {
    path: "/",
    version: "",
    body: (text) =>
      rpc("message/send", {
        message: { kind: "message", messageId: randomUUID(), role: "user", parts: [{ kind: "text", text }] },
      }),
  },
  "0.3 REST": {
    path: "/v1/message:send",
    version: "",
    body: (text) => ({ message: { messageId: randomUUID(), role: "ROLE_USER", content: [{ text }] } }),
  },
  "the preview": {
    path: "/",
    version: "",
    body: (text) => rpc("tasks/send", { id: randomUUID(), message: { role: "user", parts: [{ type: "text", text }] } }),
  },
};

export async function run(bench: Bench): Promise<Row[]> {
  const { connections, seconds } = bench.settings;

  function sends(server: Server, { path, version, body }: Spelling, seconds: number): Promise<Figure> {
    return driveHttp(server, { connections, seconds }, async (connection, n) => {
      const text = payload(n);
      const answer: Answer = JSON.parse(
        await connection.post(bench.token(n), JSON.stringify(body(text)), path, version),
      );
      const result = answer.result ?? answer;
      const { status, artifacts } = result.task ?? result;
      if (!/completed$/i.test(status?.state ?? "") || artifacts?.[0]?.parts[0]?.text !== text)
        throw wrongAnswer(answer);
    });
  }

  // A fresh server for each, since a store that has grown is slower for whichever comes last.
  const contenders = Object.entries(SPELLINGS).map(([name, spelling]) => {
    const measure = async (server: Server): Promise<{ sends: Figure }> => {
      await sends(server, spelling, bench.settings.warmUpSeconds / 2);
      return { sends: await sends(server, spelling, seconds / 2) };
    };
    return [name, () => bench.withServer("legate", measure)] as const;
  });
  const { [BASELINE]: baseline, ...others } = await bench.interleave(Object.fromEntries(contenders));
  return Object.entries(others).map(([name, { sends }]) => ({
    name: `Blocking send in ${name}, against Legate's ${BASELINE}`,
    unit: "/s",
    legate: sends,
    baseline: baseline?.sends,
    goal: 0.8,
  }));
}
