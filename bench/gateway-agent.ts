// A gateway with its defaults, in front of the agent at UPSTREAM_URL.

import { jwt, serve, sqlite } from "a2a-legate";
import { gatewayAgent } from "a2a-legate/gateway";
import { flags } from "./sdk/flags.js";

const { issuer = "", audience = "", store = "", port } = flags;
const upstream = { url: process.env.UPSTREAM_URL ?? "" };
const agent = gatewayAgent({ id: "gateway", upstream, auth: jwt({ issuer, audience }) });
await serve(agent, { port: Number(port), store: sqlite(store) });
