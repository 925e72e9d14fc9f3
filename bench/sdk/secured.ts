// The SDK as a team would secure it: Express, an ES256 check by jose, and its own database store.

import { DatabaseTaskStore } from "@a2a-js/sdk/server/database";
import { agentCardHandler, jsonRpcHandler } from "@a2a-js/sdk/server/express";
import express from "express";
import { scriptedHandler } from "./agent.js";
import { authenticate } from "./authenticate.js";
import { openDatabase } from "./database.js";
import { flags } from "./flags.js";

const store = new DatabaseTaskStore(await openDatabase(flags.store, flags.synchronous));
const requestHandler = scriptedHandler(store, flags.port);

express()
  .use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }))
  .use(jsonRpcHandler({ requestHandler, userBuilder: (request) => authenticate(request.headers.authorization) }))
  .listen(Number(flags.port), "127.0.0.1");
