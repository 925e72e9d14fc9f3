// The pages on which a person answers a task's request. A link holds only the request's id, which gives no right.

import { hash } from "node:crypto";
import {
  answerRequest,
  approveAs,
  findByRequest,
  notWaiting,
  type Waiting,
} from "../../engine/authority/answer-request.js";
import type { Engine } from "../../engine/engine.js";
import { digestOf } from "../../protocol/digest.js";
import { A2AError, hasCode } from "../../protocol/errors.js";
import type { AuditRecord } from "../../store/audit-contract.js";
import type { Resource } from "../exchange.js";
import { CodeFlow, randomToken } from "./code-flow.js";
import { page, redirect, type View, withCookie } from "./html.js";
import { linkTo, PAGE_PATH, type PagesOptions } from "./options.js";
import { admit, type Person, personOf } from "./person.js";
import { SealedCookies } from "./sealed-cookies.js";
import { approvalView, credentialView, isReviewable, notice, refusedView, type Session } from "./views.js";

interface Opened extends Waiting {
  link: string;
}

export class Pages {
  /** By their public URL. */
  readonly resources = new Map<string, Resource>();
  readonly #options: PagesOptions;
  readonly #engine: Engine;
  readonly #sessions: SealedCookies<Session>;
  readonly #login: CodeFlow<{ id: string }>;
  readonly #providers = new Map<string, CodeFlow<{ id: string; person: Person }>>();

  constructor(options: PagesOptions, engine: Engine) {
    const { keyring } = engine.runtime.store;
    const url = engine.runtime.authority.url + PAGE_PATH;
    this.#options = options;
    this.#engine = engine;
    this.#sessions = new SealedCookies(keyring, url);
    this.resources.set(url, (request) => this.#answer(request));

    const scopes = [...new Set(["openid", ...(options.login.scopes ?? ["profile", "email"])])];
    this.#login = new CodeFlow({ ...options.login, scopes }, "pages.login", `${url}/callback`, keyring);
    this.#onReturn(this.#login, (opened, { claims }) => this.#loggedIn(opened, claims));
    for (const [name, provider] of Object.entries(options.credentials ?? {})) {
      this.#providers.set(
        name,
        new CodeFlow(provider, `pages.credentials.${name}`, `${url}/callback/${name}`, keyring),
      );
    }
    for (const flow of this.#providers.values()) {
      this.#onReturn(flow, (opened, { token }, { person }) => this.#supply(opened, person, token));
    }
  }

  #answer(request: Request): Promise<Response> {
    const query = new URL(request.url).searchParams;
    return this.#withRequest(query.get("request") ?? "", async (opened) => {
      const { id } = opened.request;
      const session = this.#sessions.get(request, id);
      if (request.method === "POST") return this.#decide(opened, session, request);
      if (session && !query.has("switch")) return this.#show(opened, session);
      const { url, cookie } = await this.#login.begin({ id }, query.has("switch") ? { prompt: "login" } : {});
      return withCookie(redirect(url), cookie);
    });
  }

  #onReturn<Context extends { id: string }>(
    flow: CodeFlow<Context>,
    next: (opened: Opened, result: Awaited<ReturnType<typeof flow.finish>>, context: Context) => Promise<Response>,
  ): void {
    this.resources.set(flow.redirectUri, async (request) => {
      const begun = flow.begunBy(request);
      if (!begun) {
        const text =
          "It took too long, or was begun in another browser. Nothing was changed. Open the request's link again.";
        return this.#page(notice(400, "This login cannot be finished", text));
      }
      const response = await this.#withRequest(begun.context.id, async (opened) =>
        next(opened, await flow.finish(request, begun), begun.context),
      );
      return withCookie(response, flow.forget(begun));
    });
  }

  async #withRequest(id: string, respond: (opened: Opened) => Promise<Response>): Promise<Response> {
    const { runtime } = this.#engine;
    let link: string | undefined;
    try {
      const waiting = await findByRequest(runtime, id);
      link = waiting && linkTo(this.#options, waiting.request);
      if (!waiting || !link) throw notWaiting();
      return await respond({ ...waiting, link });
    } catch (error) {
      if (hasCode(error, "UNSUPPORTED_OPERATION")) {
        return this.#page(notice(404, "This request is closed", "It was answered or replaced, or it has expired."));
      }
      runtime.log.warn({ err: error }, "A request could not be answered on its page");
      const view = hasCode(error, "UNAUTHENTICATED")
        ? notice(400, "The login did not succeed", "It was canceled or refused. The request still waits.", link)
        : notice(503, "Something went wrong", "The agent's log has the cause. Try again in a moment.", link);
      return this.#page(view);
    }
  }

  async #loggedIn(opened: Opened, claims: Parameters<typeof personOf>[1]): Promise<Response> {
    const person = personOf(this.#options.login, claims);
    return this.#audited(opened, person, "OpenRequest", async (audit) => {
      const { runtime } = this.#engine;
      await admit(this.#options, runtime, opened, person, claims);
      await runtime.store.audit.append(audit);
      return withCookie(redirect(opened.link), this.#sessions.set(opened.request.id, { person, csrf: randomToken() }));
    });
  }

  async #show(opened: Opened, session: Session): Promise<Response> {
    const { request, link } = opened;
    if (request.type === "approval") return this.#page(approvalView(opened, request, link, session));
    const flow = request.type === "credential" && this.#providers.get(request.name);
    if (!flow) throw notWaiting();
    const { url, cookie } = await flow.begin({ id: request.id, person: session.person });
    const { scopes } = this.#options.credentials?.[request.name] ?? {};
    return withCookie(this.#page(credentialView(opened, request, link, session, { url, scopes })), cookie);
  }

  async #decide(opened: Opened, session: Session | undefined, request: Request): Promise<Response> {
    const isOwnPage = (request.headers.get("sec-fetch-site") ?? "same-origin") === "same-origin";
    const form = new URLSearchParams(session && isOwnPage ? await request.text() : "");
    const decision = form.get("decision");
    const hasToken = session && hash("sha256", form.get("csrf") ?? "") === hash("sha256", session.csrf);
    if (!hasToken || (decision !== "approve" && decision !== "decline")) {
      const text = "Your login has run out, or the answer did not come from the request's page.";
      return this.#page(notice(403, "Your answer was not taken", text, opened.link));
    }
    const { person } = session;
    if (decision === "decline") {
      return this.#audited(opened, person, "DeclineRequest", async (audit) => {
        await answerRequest(this.#engine, opened, { decline: true }, audit);
        return this.#page(notice(200, "Declined", "The task has ended. You can close this page."));
      });
    }
    return this.#audited(opened, person, "ApproveRequest", async (audit) => {
      if (opened.request.type !== "approval" || !isReviewable(opened.request)) {
        throw new A2AError("PERMISSION_DENIED", "It cannot be approved on this page.");
      }
      await approveAs(this.#engine, opened, person, audit);
      return this.#page(notice(200, "Approved", "The task goes on. You can close this page."));
    });
  }

  #supply(opened: Opened, person: Person, credential: string): Promise<Response> {
    return this.#audited(opened, person, "SupplyCredential", async (audit) => {
      await answerRequest(this.#engine, opened, { credential }, audit);
      return this.#page(notice(200, "Connected", "The task goes on. You can close this page."));
    });
  }

  /** `act` commits the record with what it does. If it throws, the refusal is recorded here. */
  async #audited(
    { row, request, input, link }: Opened,
    person: Person,
    method: string,
    act: (audit: AuditRecord) => Promise<Response>,
  ): Promise<Response> {
    const { authority, store } = this.#engine.runtime;
    const audit: AuditRecord = {
      ts: new Date().toISOString(),
      direction: "in",
      caller: person.subject,
      callee: authority.name,
      method,
      outcome: "ok",
      task_id: row.id,
      session_id: row.contextId,
      auth_scheme: "page",
      issuer: this.#options.login.issuer,
      tenant: input.caller.tenant,
      message_sha256: digestOf(request),
    };
    try {
      return await act({ ...audit });
    } catch (error) {
      await store.audit.append({ ...audit, outcome: error instanceof A2AError ? error.code : "INTERNAL" });
      if (hasCode(error, "PERMISSION_DENIED")) return this.#page(refusedView(error.message, link, person));
      throw error;
    }
  }

  #page(view: View): Response {
    return page(this.#engine.runtime.authority.name, view);
  }
}
