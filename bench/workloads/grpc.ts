import { once } from "node:events";
import { type ClientHttp2Session, connect } from "node:http2";
import { SendMessageRequest, SendMessageResponse } from "@a2a-js/sdk";
import { A2AService } from "@a2a-js/sdk/server/grpc";
import type { Task } from "a2a-legate";
import type { Bench, ServerKind } from "../bench.js";
import { checkEcho, payload, sendParams } from "../calls.js";
import { drive, type Figure } from "../load.js";
import type { Row } from "../report.js";
import { freePort } from "../server-process.js";

/** gRPC clients share a connection between calls. */
const CALLS_A_CONNECTION = 16;

const { path, requestSerialize, responseDeserialize } = A2AService.sendMessage;

/** On bare HTTP/2, since a gRPC library spends as much on a call as the server does. The messages are the SDK's. */
function send(session: ClientHttp2Session, token: string, text: string): Promise<Task | undefined> {
  const message = requestSerialize(SendMessageRequest.fromJSON(sendParams(text)));
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(message.length, 1);
  const stream = session.request({
    ":method": "POST",
    ":path": path,
    "content-type": "application/grpc",
    te: "trailers",
    "a2a-version": "1.0",
    authorization: `Bearer ${token}`,
  });
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    stream.on("data", (chunk: Buffer) => chunks.push(chunk)).on("error", reject);
    stream.on("end", () => {
      const answer = responseDeserialize(Buffer.concat(chunks).subarray(prefix.length));
      resolve((SendMessageResponse.toJSON(answer) as { task?: Task }).task);
    });
    stream.end(Buffer.concat([prefix, message]));
  });
}

export async function run(bench: Bench): Promise<Row[]> {
  const { connections, seconds } = bench.settings;

  async function measure(kind: ServerKind): Promise<{ sends: Figure }> {
    const port = await freePort();
    return bench.withServer(
      kind,
      async (server) => {
        const length = Math.ceil(connections / CALLS_A_CONNECTION);
        const sessions = Array.from({ length }, () => connect(`http://127.0.0.1:${port}`));
        const workers = Array.from({ length: connections }, (_, worker) => async (n: number) => {
          const text = payload(n);
          checkEcho(await send(sessions[worker % length] as ClientHttp2Session, bench.token(n), text), text);
        });
        try {
          await Promise.all(sessions.map((session) => once(session, "connect")));
          await drive(server, workers, { seconds: bench.settings.warmUpSeconds });
          return { sends: await drive(server, workers, { seconds }) };
        } finally {
          for (const session of sessions) session.destroy();
        }
      },
      { args: ["--grpc-port", `${port}`] },
    );
  }

  const { legate, secured } = await bench.interleave({
    legate: () => measure("legate"),
    secured: () => measure({ program: "sdk/secured-grpc" }),
  });
  return [
    { name: "gRPC send, against the secured SDK", unit: "/s", legate: legate.sends, baseline: secured.sends, goal: 10 },
  ];
}
