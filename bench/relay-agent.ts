// Hands each message to a peer. It exchanges the caller's token at TOKEN_ENDPOINT, or else calls with PEER_TOKEN.

import { bearer, defineAgent, jwt, peer, serve, skill, sqlite, tokenExchange } from "a2a-legate";
import { flags } from "./sdk/flags.js";

const { issuer, audience } = flags;
const { PEER_URL = "", PEER_TOKEN = "", TOKEN_ENDPOINT: token_endpoint } = process.env;
const next = peer(PEER_URL, {
  auth: token_endpoint
    ? tokenExchange({ issuer, metadata: { token_endpoint }, clientId: "relay", clientSecret: "secret", audience })
    : bearer(PEER_TOKEN),
});

const relay = skill({
  description: "Gives the peer's answer",
  calls: [next],
  run: async (task) => (await task.call("ask", next, task.input.text)).text,
});
const auth = jwt({ issuer, audience });
const agent = defineAgent({ name: "Relay", description: "Asks a peer", auth, skills: { relay } });
await serve(agent, { port: Number(flags.port), store: sqlite(flags.store) });
