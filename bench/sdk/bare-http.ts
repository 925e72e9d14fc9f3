// The SDK at its fastest: node:http without Express, tasks in memory, no authentication, no streams.

import { createServer } from "node:http";
import { InMemoryTaskStore, JsonRpcTransportHandler, ServerCallContext } from "@a2a-js/sdk/server";
import { scriptedHandler } from "./agent.js";
import { flags } from "./flags.js";

const transport = new JsonRpcTransportHandler(scriptedHandler(new InMemoryTaskStore(), flags.port));

createServer((request, response) => {
  let body = "";
  request.setEncoding("utf8").on("data", (text) => {
    body += text;
  });
  request.on("end", async () => {
    const answer = await transport.handle(body, new ServerCallContext({ requestedVersion: "1.0" }));
    response.setHeader("content-type", "application/json").end(JSON.stringify(answer));
  });
}).listen(Number(flags.port), "127.0.0.1");
