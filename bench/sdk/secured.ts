// The SDK as a team would secure it: Express, an ES256 check by jose, and its own database store.

import { DatabasePushNotificationStore, DatabaseTaskStore } from "@a2a-js/sdk/server/database";
import { agentCardHandler, jsonRpcHandler } from "@a2a-js/sdk/server/express";
import express from "express";
import { scriptedHandler } from "./agent.js";
import { authenticate } from "./authenticate.js";
import { openDatabase } from "./database.js";
import { flags } from "./flags.js";

// The SDK prints a line for each push notification, and that is not what is measured.
console.info = () => {};

const database = await openDatabase(flags.store, flags.synchronous);
const pushStore = flags["webhook-allow"] ? new DatabasePushNotificationStore(database) : undefined;
const requestHandler = scriptedHandler(new DatabaseTaskStore(database), flags.port, "", pushStore);

express()
  .use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }))
  .use(jsonRpcHandler({ requestHandler, userBuilder: (request) => authenticate(request.headers.authorization) }))
  .listen(Number(flags.port), "127.0.0.1");
