import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import type { TLSSocket } from "node:tls";
import { createRemoteJWKSet, jwtVerify } from "jose";
import type { ClientMetadata, Configuration } from "oidc-provider";
import { afterAll, vi } from "vitest";

// It warns of every setting that is fit only for development.
for (const level of ["info", "warn"] as const) {
  const print = console[level];
  vi.spyOn(console, level).mockImplementation((...args) => /oidc-provider/.test(String(args[0])) || print(...args));
}
const { Provider, errors } = await import("oidc-provider");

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
    findAccount: (_context, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@example.com`, email_verified: sub !== "unverified", groups: [sub] }),
    }),
    claims: { email: ["email", "email_verified"], profile: ["groups"] },
    conformIdTokenClaims: false,
    extraTokenClaims: (context) => context?.state.extraClaims,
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
  // Its pages would load a font from the internet.
  provider.use(async (context, next) => {
    await next();
    if (typeof context.body === "string") context.body = context.body.replace(/@import url\([^)]*\);/g, "");
  });
  const exchanges = allowExchange(provider, url);
  const callback = provider.callback();
  const clientOf = (clientId: string) => ({ issuer: url, clientId, clientSecret: CLIENT_SECRET });
  return {
    url,
    provider,
    requests,
    exchanges,
    options: { issuer: url, audience },
    clientOf,
    signerKey: signer.privateKey,
    /** Adds a client with a secret. */
    async register(clientId: string, metadata: Partial<ClientMetadata>) {
      const client = { client_id: clientId, client_secret: CLIENT_SECRET, ...metadata };
      await (provider.Client as any).adapter.upsert(clientId, client);
      return clientOf(clientId);
    },
    /** As if `subject` had logged in at the command line. */
    tokenFor: (subject: string, audience: string) => accessToken(provider, "cli", subject, audience, scope),
  };
}

async function accessToken(provider: any, clientId: string, accountId: string, audience: string, scope: string) {
  const settings = { audience, scope, accessTokenFormat: "jwt", jwt: { sign: { alg: "ES256" } } };
  const resourceServer = new provider.ResourceServer(audience, settings);
  const client = await provider.Client.find(clientId);
  const token = new provider.AccessToken({ client, accountId, scope, resourceServer, grantId: randomUUID() });
  return (await token.save()) as string;
}

export const TOKEN_EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange";
export const JWT_BEARER = "urn:ietf:params:oauth:grant-type:jwt-bearer";

/** RFC 8693, and Entra's form of it. A client exchanges only a token that is meant for it. Gives each request's form. */
function allowExchange(provider: InstanceType<typeof Provider>, issuer: string) {
  const keys = createRemoteJWKSet(new URL(`${issuer}/jwks`));
  const exchanges: Record<string, string>[] = [];
  async function exchange(context: any) {
    const { params, client, body } = context.oidc;
    exchanges.push({ ...body });
    const { payload } = await jwtVerify(params.subject_token ?? params.assertion, keys, {
      issuer,
      audience: client.clientId,
    }).catch(() => Promise.reject(new errors.InvalidGrant("not this client's token")));
    const isEntra = params.requested_token_use === "on_behalf_of";
    const audience = isEntra ? params.scope.replace("/.default", "") : (params.audience ?? params.resource);
    if (payload.sub === "barred") throw new errors.InvalidTarget("not for this person");
    if (!isEntra) context.state.extraClaims = { act: { sub: client.clientId, act: payload.act } };
    const scope = isEntra ? payload.scope : params.scope;
    context.body = {
      access_token: await accessToken(provider, client.clientId, payload.sub!, audience, scope),
      issued_token_type: isEntra ? undefined : "urn:ietf:params:oauth:token-type:access_token",
      token_type: "Bearer",
      expires_in: 600,
    };
  }
  provider.registerGrantType(TOKEN_EXCHANGE, exchange, ["subject_token", "audience", "resource", "scope"]);
  provider.registerGrantType(JWT_BEARER, exchange, ["assertion", "requested_token_use", "scope"]);
  return exchanges;
}

/** Plays a person at a browser, on loopback only. */
export function visitor(login: string) {
  const cookies = new Map<string, string>();
  /** One request. */
  async function request(url: string | URL, form?: Record<string, string>, more: Record<string, string> = {}) {
    if (new URL(url).hostname !== "127.0.0.1") throw new Error(`Not on loopback: ${url}`);
    const response = await fetch(url, {
      ...(form && { method: "POST", body: new URLSearchParams(form) }),
      headers: { cookie: [...cookies.values()].join("; "), ...more },
      redirect: "manual",
    });
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0]!, cookie.split(";")[0]!);
    const page = await response.text();
    const fields = [...page.matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g)].map(([, k, v]) => [k!, v!]);
    const { status, headers } = response;
    return { status, headers, page, hidden: Object.fromEntries(fields) as Record<string, string> };
  }
  /** Follows redirects and submits the provider's forms. It stops short of a redirect to a URL that has `until` in it. */
  async function open(start: string, until?: string) {
    let url = new URL(start);
    let form: Record<string, string> | undefined;
    for (let step = 0; step < 20; step++) {
      const answer = await request(url, form);
      const action = answer.hidden.csrf ? undefined : /<form[^>]* action="([^"]*)"/.exec(answer.page)?.[1];
      const next = answer.headers.get("location") ?? action;
      if (!next || (until && next.includes(until))) return answer;
      form = action ? { ...answer.hidden, login, password: "any" } : undefined;
      url = new URL(next, url);
    }
    throw new Error(`The sign-in did not end: ${url}`);
  }
  return { cookies, request, open };
}

/** Gives the last page. */
export async function signIn(start: string, login = "alice") {
  return (await visitor(login).open(start)).page;
}
