import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, rm, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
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
  const path = URL.canParse(agentUrl) ? pathFor(agentUrl) : "";
  if (!existsSync(path)) return undefined;
  const ended = (cause?: unknown): A2AError =>
    new A2AError("UNAUTHENTICATED", `The login for ${agentUrl} has ended. Run \`legate login\` again.`, { cause });

  // The file is read each time, since another process may have renewed the token.
  async function current(refused: string | undefined): Promise<AccessToken> {
    const login: Login = await readFile(path, "utf8")
      .then(JSON.parse)
      .catch(() => Promise.reject(ended()));
    const { token, refreshToken } = login;
    if (token.value !== refused && Date.now() < (token.renewAt ?? Infinity)) return token;
    if (!refreshToken) throw ended();
    const answer = await new OAuthClient(login, "The saved login")
      .token("refresh_token", { ...login.parameters, refresh_token: refreshToken })
      .catch((error: unknown) => Promise.reject(hasCode(error, "UNAUTHENTICATED") ? ended(error) : error));
    return saveLogin(agentUrl, login, answer);
  }

  const presenter = renewedToken((refused) => alone(`${path}.lock`, () => current(refused)));
  return { satisfies: takesToken, presenter: () => presenter };
}

/** Longer than a renewal can take, so a lock of this age was left by a process that died. */
const STALE_LOCK_MS = 30_000;

/** An issuer that sees a refresh token twice takes it for stolen and ends the login, so processes take turns. */
async function alone<T>(lock: string, work: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      await mkdir(lock);
      break;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
      const held = await stat(lock).catch(() => undefined);
      if (held && Math.abs(Date.now() - held.mtimeMs) > STALE_LOCK_MS) await rm(lock, { recursive: true, force: true });
      else await sleep(50);
    }
  }
  return work().finally(() => rm(lock, { recursive: true, force: true }));
}
