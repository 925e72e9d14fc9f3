import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { JWK } from "jose";
import { afterAll } from "vitest";
import type { AgentCard } from "../../src/protocol/card-types.js";

export function cardAt(url: string, fields: Partial<AgentCard> = {}): AgentCard {
  return {
    name: "Weather",
    description: "Gives forecasts",
    version: "1.0.0",
    supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
    capabilities: { streaming: true },
    defaultInputModes: ["text/plain"],
    defaultOutputModes: ["text/plain"],
    skills: [{ id: "forecast", name: "Forecast", description: "Tomorrow's weather", tags: ["weather"] }],
    ...fields,
  };
}

export function oauthSecurity(tokenUrl = "https://idp.test/token") {
  return {
    securitySchemes: {
      oauth: { oauth2SecurityScheme: { flows: { clientCredentials: { tokenUrl, scopes: { read: "Read" } } } } },
    },
    securityRequirements: [{ schemes: { oauth: { list: ["read"] } } }],
  };
}

export function newKey(kid: string = randomUUID()) {
  const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  return { kid, privateKey, publicKey, jwk: { ...publicKey.export({ format: "jwk" }), kid } as JWK };
}

type Route = object | ((request: IncomingMessage, response: ServerResponse) => unknown);

export const CARD_PATH = "/.well-known/agent-card.json";

const servers: ReturnType<typeof createServer>[] = [];

afterAll(() => {
  for (const server of servers) server.close().closeAllConnections();
});

/** A loopback site. A route is JSON to serve, or a handler. */
export async function startSite() {
  const routes: Record<string, Route> = {};
  const requests: IncomingMessage[] = [];
  const server = createServer((request, response) => {
    requests.push(request);
    const route = routes[request.url!];
    if (typeof route === "function") route(request, response);
    else response.writeHead(route ? 200 : 404, { "content-type": "application/json" }).end(JSON.stringify(route));
  });
  servers.push(server);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const url = `http://127.0.0.1:${port}`;
  return { url, port, routes, requests, publish: (card: object) => Object.assign(routes, { [CARD_PATH]: card }) };
}
