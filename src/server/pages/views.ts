import type { Waiting } from "../../engine/authority/answer-request.js";
import type { ApprovalRequest, CredentialRequest } from "../../protocol/authorization.js";
import { Html, html, shown, type View } from "./html.js";
import type { Person } from "./person.js";

const MAX_SHOWN_CHARACTERS = 100_000;

/** A person who was admitted to one request. */
export interface Session {
  person: Person;
  csrf: string;
}

/** A request is never shown in part, so one that is too long to show cannot be approved here. */
export function isReviewable({ action, object, description, arguments: given }: ApprovalRequest): boolean {
  return JSON.stringify([action, object, description, given], null, 2).length <= MAX_SHOWN_CHARACTERS;
}

export function approvalView(waiting: Waiting, request: ApprovalRequest, link: string, session: Session): View {
  const title = "Approve this action?";
  if (!isReviewable(request)) {
    const body = html`<p>This request is too long to show, so it can only be declined here.</p>
<dl>${origins(waiting)}</dl>${form(link, session)}`;
    return { title, body };
  }
  const { action, object, description, arguments: given } = request;
  const body = html`<dl>
${row("Action", html`<code>${shown(action)}</code>`)}
${row("Object", html`<code>${shown(object)}</code>`)}
${given !== undefined && row("Arguments", html`<pre>${shown(JSON.stringify(given, null, 2), { lines: true })}</pre>`)}
${description && row("Description", shown(description, { lines: true }))}
${origins(waiting)}
</dl>
<p class="warning">This request has characters that are normally hidden. They are marked above.</p>
<p>Your approval is signed in your name. It lets this task take this action once.</p>
${form(link, session, html`<button class="primary" name="decision" value="approve">Approve</button>`)}`;
  return { title, body };
}

export function credentialView(
  waiting: Waiting,
  { name, origin, description }: CredentialRequest,
  link: string,
  session: Session,
  provider: { url: string; scopes?: readonly string[] },
): View {
  // A link, since form-action would have to list every site that the provider redirects to.
  const onward = html`<a class="button primary" href="${provider.url}">Continue to ${new URL(provider.url).host}</a>`;
  const body = html`<dl>
${row("Account", html`<code>${name}</code>`)}
${row("For use at", html`<code>${origin}</code>`)}
${provider.scopes && row("Access", shown(provider.scopes.join(", ")))}
${description && row("Description", shown(description.slice(0, MAX_SHOWN_CHARACTERS), { lines: true }))}
${origins(waiting)}
</dl>
<p>Only this task gets the token, which is deleted when the task ends.</p>
${form(link, session, onward)}`;
  return { title: "Connect your account?", body };
}

export function refusedView(reason: string, link: string, person: Person): View {
  return { status: 403, title: "You cannot answer this request", body: html`<p>${reason}</p>${footer(link, person)}` };
}

/** With a `link`, it offers to start over. */
export function notice(status: number, title: string, text: string, link?: string): View {
  return {
    status,
    title,
    body: html`<p>${text}</p>${link && html`<p><a href="${link}">Open the request again</a></p>`}`,
  };
}

function row(label: string, value: Html): Html {
  return html`<dt>${label}</dt><dd>${value}</dd>`;
}

/** People can often choose their own names, so the subject and its issuer are shown too. */
function origins({ input: { caller }, row: task, request }: Waiting): Html {
  const tenant = caller.tenant && html`, tenant ${shown(caller.tenant)}`;
  const identity = html`<small>${shown(caller.subject)} at ${shown(caller.issuer)}${tenant}</small>`;
  const minutes = Math.ceil((Date.parse(request.expiresAt) - Date.now()) / 60_000);
  const expiry = html`In ${String(minutes)} min (${new Date(request.expiresAt).toUTCString()})`;
  return html`${row("Asked by", html`${shown(caller.name)}${identity}`)}
${caller.client && caller.client !== caller.subject && row("Through", shown(caller.client))}
${row("Task", shown(task.id))}
${row("Expires", expiry)}`;
}

function form(link: string, { csrf, person }: Session, accept = new Html("")): Html {
  return html`<form method="post" action="${link}"><input type="hidden" name="csrf" value="${csrf}">
${accept}<button name="decision" value="decline">Decline</button></form>${footer(link, person)}`;
}

function footer(link: string, { name }: Person): Html {
  return html`<footer>You are logged in as ${shown(name)}. <a href="${link}&amp;switch">Use another account</a></footer>`;
}
