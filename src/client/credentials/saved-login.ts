import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { TokenEndpointResponse } from "oauth4webapi";
import { OAuthClient } from "../../identity/oauth-client.js";
import { resourceOf } from "../../identity/resource.js";
import { A2AError, hasCode } from "../../protocol/errors.js";
import { replacePrivateFile } from "../../protocol/private-file.js";
import { type Credential, takesToken } from "./credential.js";
import { type AccessToken, renewalTime, renewedToken } from "./renewed-token.js";

export interface LoginTarget {
  issuer: string;
  clientId: string;
  /** What names the agent in a token request: `resource`, or a vendor's own parameter. */
  parameters: Record<string, string>;
}

interface Login extends LoginTarget {
  token: AccessToken;
  refreshToken?: string;
}

/** A login is for one agent, so its token is never shown to another. */
function pathFor(agentUrl: string): string {
  const folder = process.env.XDG_CONFIG_HOME || join(homedir(), ".config");
  return join(folder, "legate", "logins", `${hash("sha256", resourceOf(agentUrl))}.json`);
}

export function saveLogin(
  agentUrl: string,
  target: LoginTarget & Pick<Login, "refreshToken">,
  answer: TokenEndpointResponse,
): AccessToken {
  const token = { value: answer.access_token, renewAt: renewalTime(answer.expires_in) };
  const login: Login = { ...target, token, refreshToken: answer.refresh_token ?? target.refreshToken };
  replacePrivateFile(pathFor(agentUrl), JSON.stringify(login));
  return token;
}

export function forgetLogin(agentUrl: string): Promise<void> {
  return rm(pathFor(agentUrl), { force: true });
}

/** What `legate login` saved for this agent, if anything. It is renewed with its refresh token. */
export function savedLogin(agentUrl: string): Credential | undefined {
  if (!URL.canParse(agentUrl) || !existsSync(pathFor(agentUrl))) return undefined;
  const ended = (cause?: unknown): A2AError =>
    new A2AError("UNAUTHENTICATED", `The login for ${agentUrl} has ended. Run \`legate login\` again.`, { cause });

  // The file is read each time, since another process may have renewed the token and spent the refresh token.
  const presenter = renewedToken(async (refused) => {
    const login: Login = await readFile(pathFor(agentUrl), "utf8")
      .then(JSON.parse)
      .catch(() => Promise.reject(ended()));
    const { token, refreshToken } = login;
    if (token.value !== refused && Date.now() < (token.renewAt ?? Infinity)) return token;
    if (!refreshToken) throw ended();
    const answer = await new OAuthClient(login, "The saved login")
      .token("refresh_token", { ...login.parameters, refresh_token: refreshToken })
      .catch((error: unknown) => Promise.reject(hasCode(error, "UNAUTHENTICATED") ? ended(error) : error));
    return saveLogin(agentUrl, login, answer);
  });
  return { satisfies: takesToken, presenter: () => presenter };
}
