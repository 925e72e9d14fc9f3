// The set-up in the SDK's README: Express, tasks in memory, no authentication.

import { InMemoryTaskStore } from "@a2a-js/sdk/server";
import { agentCardHandler, jsonRpcHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import express from "express";
import { scriptedHandler } from "./agent.js";
import { flags } from "./flags.js";

const requestHandler = scriptedHandler(new InMemoryTaskStore(), flags.port);

express()
  .use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }))
  .use(jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }))
  .listen(Number(flags.port), "127.0.0.1");
