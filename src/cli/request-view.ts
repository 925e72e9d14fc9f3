// What a task in AUTH_REQUIRED waits for, and the commands that answer it.

import { spellHidden } from "../delegation/hidden-characters.js";
import type { AuthorizationRequest } from "../protocol/authorization.js";
import { shellWord } from "../protocol/terminal-text.js";

export interface RequestPlace {
  /** As the user named it. */
  agent: string;
  tenant?: string;
  taskId: string;
}

const HEADINGS = {
  approval: "The task needs an approval:",
  credential: "The task needs a credential:",
  token: "The task needs a fresh token from you:",
};

/** Every value is the agent's claim, so none can leave its column. */
export function describeAuthorization(request: AuthorizationRequest): string {
  const rows: Record<string, string | undefined> = {
    ...(request.type === "approval" && {
      Action: request.action,
      Object: request.object,
      Arguments: JSON.stringify(request.arguments, null, 2),
      Presenter: request.presenter,
    }),
    ...(request.type === "credential" && { Name: request.name, "For use at": request.origin }),
    Description: request.description,
    "Asked by": request.agent,
    Expires: request.expiresAt,
    Page: request.url,
  };
  const lines = Object.entries(rows).flatMap(([label, value]) => {
    const spelled = value && spellHidden(value, (name) => `‹${name}›`, label === "Arguments");
    return spelled ? `  ${`${label}:`.padEnd(13)}${spelled.replaceAll("\n", "\n".padEnd(16))}` : [];
  });
  return [HEADINGS[request.type], ...lines].join("\n");
}

/** They name the request, so they cannot answer a later one that the user has not seen. */
export function answerCommands(request: AuthorizationRequest, { agent, tenant, taskId }: RequestPlace): string {
  const place = `-a ${shellWord(agent)}${tenant ? ` --tenant=${shellWord(tenant)}` : ""} --request=${shellWord(request.id)}`;
  const command = (answer: string): string =>
    `\n  legate authorize ${place} ${answer} ${taskId.startsWith("-") ? "-- " : ""}${shellWord(taskId)}`;
  // `--asked-by` is never filled in: it is the user's word for whom they trust with a credential.
  const ways = {
    approval: `To approve it with a grant:${command("--grant GRANT")}`,
    credential: `To supply it:${command("--credential-file FILE")}`,
    token: `To renew it:${command("--renew")}`,
  };
  return `${ways[request.type]}\nTo decline:${command("--decline")}`;
}
