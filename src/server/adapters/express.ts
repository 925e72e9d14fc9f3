import type { IncomingMessage, ServerResponse } from "node:http";
import { tooDeep } from "../../net/json.js";
import { A2AError } from "../../protocol/errors.js";
import { EMPTY, tooLarge } from "../bindings/http-port.js";
import { NodePort } from "../bindings/node-handler.js";
import type { Site } from "../exchange.js";
import type { Limits } from "../limits.js";
import { type MountOptions, mount } from "./mount.js";

type Request = IncomingMessage & { originalUrl?: string; body?: unknown };
type Next = (error?: unknown) => void;

/** An error of Express's body parsers. */
interface ParserError {
  type?: string;
  body?: string;
  limit?: number;
}

/** A request whose body a parser of the app's may have read. It still goes through all of our checks. */
class ExpressPort extends NodePort {
  readonly #request: Request;
  readonly #limits: Limits;
  readonly #failure: ParserError | undefined;

  constructor(request: Request, response: ServerResponse, limits: Limits, failure?: ParserError) {
    super(request, response, limits, request.originalUrl);
    this.#request = request;
    this.#limits = limits;
    this.#failure = failure;
  }

  override header(name: string): string | undefined {
    // The parser has inflated what it read.
    return name === "content-encoding" && this.#request.readableEnded ? undefined : super.header(name);
  }

  override async readBody(): Promise<Uint8Array> {
    if (!this.#request.readableEnded && !this.#request.readableDidRead) return super.readBody();
    if (this.#failure?.type === "entity.too.large") {
      const cause = `The request is larger than the ${this.#failure.limit} bytes that the app's body parser takes`;
      throw new A2AError("TOO_LARGE", `${cause}. Its operator can mount the agent before that parser.`);
    }
    const bytes = this.#bytesOf(this.#failure ? this.#failure.body : this.#request.body);
    if (bytes.length > this.#limits.requestBytes) throw tooLarge(this.#limits);
    return bytes;
  }

  #bytesOf(body: unknown): Uint8Array {
    if (body === undefined) return EMPTY;
    if (body instanceof Uint8Array) return body;
    try {
      return Buffer.from(typeof body === "string" ? body : JSON.stringify(body));
    } catch {
      throw tooDeep(this.#limits.nesting);
    }
  }
}

/** For `app.use`. The second function answers in A2A's terms where the app's body parser refused a request of ours. */
export function expressAgents(
  site: Site,
  options: MountOptions = {},
): [
  (request: Request, response: ServerResponse, next: Next) => void,
  (error: unknown, request: Request, response: ServerResponse, next: Next) => void,
] {
  const core = mount(site, options);
  return [
    (request, response, next) => {
      if (!core.tryServe(new ExpressPort(request, response, site.limits))) next();
    },
    (error, request, response, next) => {
      const failure = error as ParserError;
      const ofParser = failure.type === "entity.parse.failed" || failure.type === "entity.too.large";
      if (!ofParser || !core.tryServe(new ExpressPort(request, response, site.limits, failure))) next(error);
    },
  ];
}
