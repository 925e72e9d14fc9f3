import { randomUUID } from "node:crypto";
import { type Agent, jwt, type PagesOptions, type ServeOptions, skill } from "a2a-legate";
import { authorizationRequestOf } from "a2a-legate/delegation";
import { startWatched } from "../audit/support.js";
import { type RawCaller, rawCaller } from "../support/agent.js";
import { startProvider } from "../support/oidc-provider.js";

export const idp = await startProvider();
export const TRACKER = "https://tracker.invalid";

/** Each takes its need from the message's text, as JSON. */
const skills = {
  deploy: skill({
    description: "Deploys",
    grant: ({ input }) => ({ action: "deploy", object: "4472", ...JSON.parse(input.text) }),
    run: ({ grant }) => `approved by ${grant?.approver} at ${grant?.issuer}`,
  }),
  file: skill({
    description: "Says whose account it was given",
    async run(task) {
      const need = { name: "tracker", origin: TRACKER, ...JSON.parse(task.input.text) };
      const token = task.credential(need);
      if (!token) return task.needCredential(need);
      return `filed as ${(await idp.provider.AccessToken.find(token))?.accountId ?? token.toUpperCase()}`;
    },
  }),
};

export async function ask(caller: RawCaller, need: object = {}) {
  const task = await caller.send(JSON.stringify(need));
  return { id: task.id as string, task, link: authorizationRequestOf(task)?.url as string };
}

/** An agent whose callers, approvers and tracker accounts are all the provider's. */
export async function startPages(
  name: keyof typeof skills,
  pages: Partial<Omit<PagesOptions, "login">> & { login?: object } = {},
  definition: Partial<Agent> = {},
  options: ServeOptions = {},
) {
  const [login, tracker] = [idp.clientOf(randomUUID()), idp.clientOf(randomUUID())];
  const agent = await startWatched(
    {
      name: "Deployer",
      auth: jwt(idp.options),
      grants: undefined,
      skills: { [name]: skills[name] },
      pages: {
        approvers: ["on-call", "alice"],
        credentials: { tracker: { ...tracker, origin: TRACKER, scopes: ["openid"] } },
        ...pages,
        login: { ...login, ...pages.login },
      },
      ...definition,
    },
    options,
  );
  const callback = `${agent.url}${definition.tenant ? `${definition.tenant}/` : ""}authorize/callback`;
  await idp.register(login.clientId, { redirect_uris: [callback] });
  await idp.register(tracker.clientId, { redirect_uris: [`${callback}/tracker`] });
  const token = await idp.tokenFor("alice", idp.options.audience);
  return { ...agent, token, alice: rawCaller(agent.url, token) };
}
