import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import type { TLSSocket } from "node:tls";
import type { ClientMetadata, Configuration } from "oidc-provider";
import { afterAll, vi } from "vitest";

// It warns of every setting that is fit only for development.
for (const level of ["info", "warn"] as const) {
  const print = console[level];
  vi.spyOn(console, level).mockImplementation((...args) => /oidc-provider/.test(String(args[0])) || print(...args));
}
const { Provider } = await import("oidc-provider");

const servers: Server[] = [];

afterAll(() => {
  for (const server of servers) server.close().closeAllConnections();
});

async function portOf(server: Server) {
  servers.push(server);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

export const CLIENT_SECRET = "a secret: with +/= and % in it";

export interface ProviderOptions {
  /** Of every access token. A resource with "opaque" in it gets an opaque token, and any other a JWT. */
  audience?: string;
  tokenSeconds?: number;
  /** Besides "service" and "agent" (secret), "signer" (private key), "bound" (mutual TLS) and "cli" (public). */
  clients?: ClientMetadata[];
  features?: Configuration["features"];
  /** Serves the token endpoint over mutual TLS too. */
  tls?: { cert: string; key: string };
}

/** A real OAuth server on loopback, closed when the test file ends. Anyone can sign in under any name. */
export async function startProvider(options: ProviderOptions = {}) {
  const { audience = "scripted", tokenSeconds = 600, tls } = options;
  /** Each request as "METHOD /path". */
  const requests: string[] = [];
  const handle: RequestListener = (request, response) => {
    requests.push(`${request.method} ${request.url!.split("?")[0]}`);
    callback(request, response);
  };
  const url = `http://127.0.0.1:${await portOf(createServer(handle))}`;
  const tlsPort =
    tls && (await portOf(createTlsServer({ ...tls, requestCert: true, rejectUnauthorized: false }, handle)));

  const newKey = () => generateKeyPairSync("ec", { namedCurve: "P-256" });
  const signer = newKey();
  const scope = "tasks:read tasks:write";
  const machine = { grant_types: ["client_credentials"], response_types: [], client_secret: CLIENT_SECRET };
  const provider = new Provider(url, {
    jwks: { keys: [{ ...newKey().privateKey.export({ format: "jwk" }), alg: "ES256" }] },
    cookies: { keys: ["for the tests"] },
    clientDefaults: { id_token_signed_response_alg: "ES256" },
    clients: [
      { ...machine, client_id: "service" },
      { ...machine, client_id: "agent" },
      { ...machine, client_id: "bound", tls_client_certificate_bound_access_tokens: true },
      {
        ...machine,
        client_id: "signer",
        token_endpoint_auth_method: "private_key_jwt",
        jwks: { keys: [signer.publicKey.export({ format: "jwk" })] },
      },
      {
        client_id: "cli",
        application_type: "native",
        token_endpoint_auth_method: "none",
        redirect_uris: ["http://127.0.0.1/callback"],
        grant_types: ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:device_code"],
      },
      ...(options.clients ?? []),
    ],
    discovery: tls ? { mtls_endpoint_aliases: { token_endpoint: `https://127.0.0.1:${tlsPort}/token` } } : {},
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    ttl: {
      ...{ AccessToken: tokenSeconds, ClientCredentials: tokenSeconds },
      ...{ DeviceCode: 600, Grant: 600, IdToken: 600, Interaction: 600, RefreshToken: 600, Session: 600 },
    },
    features: {
      clientCredentials: { enabled: true },
      deviceFlow: { enabled: true },
      introspection: { enabled: true, allowedPolicy: () => true },
      revocation: { enabled: true },
      mTLS: {
        enabled: true,
        certificateBoundAccessTokens: true,
        getCertificate: ({ socket }) => (socket as TLSSocket).getPeerX509Certificate?.(),
      },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_context, resource) => ({
          scope: `${scope} admin`,
          audience,
          accessTokenFormat: resource.includes("opaque") ? "opaque" : "jwt",
          jwt: { sign: { alg: "ES256" } },
        }),
      },
      ...options.features,
    },
  });
  const callback = provider.callback();
  const clientOf = (clientId: string) => ({ issuer: url, clientId, clientSecret: CLIENT_SECRET });
  return { url, provider, requests, options: { issuer: url, audience }, clientOf, signerKey: signer.privateKey };
}

/** Plays a person at a browser: follows redirects and submits each form, on loopback only. Gives the last page. */
export async function signIn(start: string, login = "alice") {
  const cookies = new Map<string, string>();
  let url = new URL(start);
  let form: URLSearchParams | undefined;
  for (let step = 0; step < 20 && url.hostname === "127.0.0.1"; step++) {
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, { method: form ? "POST" : "GET", body: form, headers, redirect: "manual" });
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0]!, cookie.split(";")[0]!);
    const page = await response.text();
    const action = /<form[^>]* action="([^"]*)"/.exec(page)?.[1];
    const next = response.headers.get("location") ?? action;
    if (!next) return page;
    const hidden = [...page.matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g)].map(([, k, v]) => [k!, v!]);
    form = action ? new URLSearchParams([...hidden, ["login", login], ["password", "any"]]) : undefined;
    url = new URL(next, url);
  }
  throw new Error(`The sign-in did not end: ${url}`);
}
