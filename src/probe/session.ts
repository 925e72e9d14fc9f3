import { randomInt, randomUUID } from "node:crypto";
import { choosePresenter } from "../client/credentials/choose.js";
import type { CredentialHeaders, Presenter } from "../client/credentials/credential.js";
import type { Endpoint } from "../client/discovery/endpoints.js";
import type { SendOptions } from "../client/options.js";
import { sendRequest } from "../client/send-request.js";
import { isLoopbackHost } from "../protocol/loopback.js";
import type { SendMessageRequest, Task } from "../protocol/types.js";
import type { Answer } from "./answer.js";
import { type Caller, openCaller, type Sightings } from "./caller.js";
import type { Listener } from "./listener.js";
import type { Credentials } from "./options.js";
import { notRun, type Verdict } from "./report.js";
import type { Target } from "./target.js";

const GREETING = "Hello. This is a test by legate probe, and needs no action.";

/** The first identity's task, which it has been seen to read. */
export interface Subject {
  task: Task;
  /** Random text in its message's id and, by default, in the message. */
  marker: string;
  /** A webhook that the agent took for it. */
  webhookId?: string | undefined;
}

/** The probe of one interface. Later checks build on what earlier ones left here. */
export class Session {
  readonly seen: Sightings = { tasks: [], errors: [] };
  /** The agent's refusals of credentials that it should refuse. */
  readonly refusals: { what: string; answer: Answer }[] = [];
  subject: Subject | undefined;
  /** What a check that needs the subject reports while there is none. */
  withoutSubject: Verdict = notRun("It needs a task, and the check `interface`, which starts one, did not run");
  /** Set once the second identity has been seen to use a task of its own. */
  intruder: Promise<Caller | Verdict> | undefined;
  readonly #callers: Caller[] = [];
  #owner: Promise<Caller> | undefined;

  constructor(
    readonly target: Target,
    private endpoint: Endpoint,
  ) {}

  get binding(): Endpoint["binding"] {
    return this.endpoint.binding;
  }

  /** To an agent on another machine, a loopback URL would name one of its own ports, and not the probe's. */
  get listeners(): { strange?: Listener | undefined; allowed?: Listener | undefined } {
    const { strangeListener: strange, allowedListener: allowed } = this.target;
    return isLoopbackHost(new URL(this.endpoint.url).hostname) ? { strange, allowed } : {};
  }

  owner(): Promise<Caller> {
    this.#owner ??= this.open(this.presenterOf(this.target.options.auth));
    return this.#owner;
  }

  /** What it presents is kept out of the report. */
  presenterOf(credentials: Credentials | undefined): Presenter {
    const { url, card, secrets } = this.target;
    const presenter = choosePresenter(credentials, url, card);
    return {
      certificate: presenter.certificate,
      refused: (sent, responseHeader) => presenter.refused?.(sent, responseHeader) === true,
      async headers(request): Promise<CredentialHeaders> {
        const headers = await presenter.headers(request);
        secrets.add(headers);
        return headers;
      },
    };
  }

  /** If the card left the version open, it speaks the one that the first identity found. */
  async open(presenter: Presenter): Promise<Caller> {
    const version = this.#callers[0]?.link.route.dialect.version;
    if (version) this.endpoint = { ...this.endpoint, version, versionGuessed: false };
    const caller = await openCaller(this.target, this.endpoint, presenter, this.seen);
    this.#callers.push(caller);
    return caller;
  }

  /** A send that does not wait for the task. */
  message(options: SendOptions = {}, marker?: string): SendMessageRequest {
    const { message = marker ? `${GREETING} ${marker}` : GREETING, skill } = this.target.options;
    const request = sendRequest(message, { messageId: marker, skill, ...options });
    return { ...request, configuration: { ...request.configuration, returnImmediately: true } };
  }

  async close(): Promise<void> {
    await Promise.all(this.#callers.map((caller) => caller.close()));
  }
}

/** In the shape of `id` where there is room, since an agent may check the shape first. It is never a neighbour. */
export function missingIdLike(id: string): string {
  const digits = String(randomInt(1e11, 1e12));
  return id.length >= 16 && /[\w-]{12}$/.test(id) ? id.slice(0, -12) + digits : randomUUID();
}
