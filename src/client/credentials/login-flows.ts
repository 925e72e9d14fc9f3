// How a person gets a token from a terminal.

import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { TokenEndpointResponse } from "oauth4webapi";
import { endpointOf } from "../../identity/issuer-metadata.js";
import type { OAuthClient } from "../../identity/oauth-client.js";
import { createServer } from "../../net/node-http.js";
import { A2AError, hasCode } from "../../protocol/errors.js";

export interface LoginRequest {
  scope: string;
  parameters: Record<string, string>;
  timeoutMs: number;
  /** Tells the person where to go, and what code to expect there. */
  prompt(url: string, code?: string): void;
}

const tooLate = (): A2AError => new A2AError("TIMEOUT", "The login was not finished in time. Run it again.");

/** RFC 8628. */
export async function deviceFlow(client: OAuthClient, request: LoginRequest): Promise<TokenEndpointResponse> {
  const { scope, parameters } = request;
  const device = await client.use(async ({ oauth, server, client, authentication, options }) => {
    const response = await oauth.deviceAuthorizationRequest(
      server,
      client,
      authentication,
      { ...parameters, scope },
      options,
    );
    return oauth.processDeviceAuthorizationResponse(server, client, response);
  });
  request.prompt(device.verification_uri_complete ?? device.verification_uri, device.user_code);
  const deadline = Date.now() + Math.min(device.expires_in * 1000, request.timeoutMs);
  let intervalMs = (device.interval ?? 5) * 1000;
  while (Date.now() + intervalMs < deadline) {
    await sleep(intervalMs);
    try {
      const grant = { ...parameters, device_code: device.device_code };
      return await client.token("urn:ietf:params:oauth:grant-type:device_code", grant);
    } catch (error) {
      const answer = hasCode(error, "UNAUTHENTICATED") ? error.metadata?.error : undefined;
      if (answer === "slow_down") intervalMs += 5_000;
      else if (answer !== "authorization_pending") throw error;
    }
  }
  throw tooLate();
}

/** The authorization code flow with PKCE, back to a port on loopback (RFC 8252). Port 0 takes any free one. */
export function browserFlow(client: OAuthClient, request: LoginRequest, port: number): Promise<TokenEndpointResponse> {
  return client.use(async ({ oauth, server, client: self }) => {
    const verifier = oauth.generateRandomCodeVerifier();
    const state = oauth.generateRandomState();
    // It fails before a port is opened.
    endpointOf(server, "authorization_endpoint");
    const callback = await listenForCallback(port, state, request.timeoutMs);
    const query = {
      ...request.parameters,
      scope: request.scope,
      redirect_uri: callback.uri,
      state,
      // Without it, an issuer gives no refresh token (OpenID Connect Core, 11).
      ...(request.scope.split(" ").includes("offline_access") && { prompt: "consent" }),
    };
    request.prompt(await client.authorizationUrl(verifier, query));
    const code = oauth.validateAuthResponse(server, self, await callback.answer, state).get("code") ?? "";
    const grant = { ...request.parameters, code, redirect_uri: callback.uri, code_verifier: verifier };
    return client.token("authorization_code", grant);
  });
}

async function listenForCallback(
  port: number,
  state: string,
  timeoutMs: number,
): Promise<{ uri: string; answer: Promise<URLSearchParams> }> {
  const server = createServer();
  await once(server.listen(port, "127.0.0.1"), "listening").catch((cause: Error) => {
    throw new A2AError("CONNECTION_FAILED", `Cannot listen for the browser's return: ${cause.message}`, { cause });
  });
  const answer = new Promise<URLSearchParams>((resolve, reject) => {
    setTimeout(() => reject(tooLate()), timeoutMs).unref();
    server.on("request", ({ url = "" }, response) => {
      const query = new URLSearchParams(url.slice(url.indexOf("?") + 1));
      // Any page can reach this port, so a request without our state ends nothing.
      const ours = query.get("state") === state;
      response.writeHead(ours ? 200 : 404, { "content-type": "text/plain", connection: "close" });
      response.end(ours ? "You can close this page and go back to the terminal.\n" : "");
      if (ours) response.once("close", () => resolve(query));
    });
  }).finally(() => server.close().closeAllConnections());
  return { uri: `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`, answer };
}
