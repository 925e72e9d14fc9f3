// Hands each message to the peer, in a process that a test can kill.

import { parseArgs } from "node:util";
import { defineAgent, jwt, peer, serve, skill, storeAt, tokenExchange } from "a2a-legate";

const { values } = parseArgs({ options: { store: { type: "string" } }, strict: false });
const exchange = JSON.parse(process.env.EXCHANGE!);
const next = peer(process.env.PEER!, { auth: tokenExchange(exchange) });

const ask = skill({
  description: "Asks the peer",
  calls: [next],
  resumable: true,
  run: async (task) => `attempt ${task.attempt}: ${(await task.call("ask", next, task.input.text)).text}`,
});
const auth = jwt({ issuer: exchange.issuer, audience: exchange.clientId });
const agent = defineAgent({ name: "Parent", description: "Delegates", auth, skills: { ask } });
const server = await serve(agent, { port: 0, store: storeAt(values.store as string), limits: { leaseMs: 2000 } });
console.log(`Serving at ${server.url}`);
