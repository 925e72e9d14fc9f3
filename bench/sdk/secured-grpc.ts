// The secured SDK behind its own gRPC service.

import { createServer } from "node:net";
import { DatabaseTaskStore } from "@a2a-js/sdk/server/database";
import { A2AService, grpcService } from "@a2a-js/sdk/server/grpc";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { scriptedHandler } from "./agent.js";
import { authenticate } from "./authenticate.js";
import { openDatabase } from "./database.js";
import { flags } from "./flags.js";

const store = new DatabaseTaskStore(await openDatabase(flags.store, flags.synchronous));
const requestHandler = scriptedHandler(store, flags.port, flags["grpc-port"]);

const server = new Server();
server.addService(
  A2AService,
  grpcService({
    requestHandler,
    userBuilder: (call) => authenticate(call.metadata.get("authorization")[0]?.toString()),
  }),
);
server.bindAsync(`127.0.0.1:${flags["grpc-port"]}`, ServerCredentials.createInsecure(), (error) => {
  if (error) throw error;
  // This port only tells the benchmark that the server is up.
  createServer((socket) => socket.destroy()).listen(Number(flags.port), "127.0.0.1");
});
