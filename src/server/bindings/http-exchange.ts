import { type Admit, parseJson } from "../../net/json.js";
import type { Binding } from "../../protocol/card-types.js";
import type { Dialect } from "../../protocol/dialects/dialect.js";
import { A2AError } from "../../protocol/errors.js";
import type { OperationName, UnaryOperation } from "../../protocol/operations.js";
import { isObject } from "../../protocol/proto-json.js";
import type { Call, Exchange, Reply, Site } from "../exchange.js";
import { extensionsHeader } from "./extensions-header.js";
import type { HttpPort } from "./http-port.js";
import { HttpRequest } from "./http-request.js";
import type { JsonRpcTarget, RestTarget } from "./router.js";
import { sendEvents } from "./sse.js";
import { unexpected } from "./unexpected.js";

const JSON_TYPE = /^application\/([\w.-]+\+)?json\s*(;|$)/i;

/** What JSON-RPC and REST have in common. A subclass reads and writes its binding's envelope. */
export abstract class HttpExchange<Target extends JsonRpcTarget | RestTarget> extends HttpRequest implements Exchange {
  abstract readonly binding: Binding;
  protected readonly site: Site;
  protected readonly target: Target;
  /** The answer's dialect. It is a guess until the request has been read. */
  dialect: Dialect;
  alias: string | undefined;
  #operation: OperationName | undefined;

  constructor(site: Site, port: HttpPort, target: Target, dialect: Dialect) {
    super(port, target.url);
    this.site = site;
    this.target = target;
    this.dialect = dialect;
  }

  abstract decode(admit: Admit): Call | Promise<Call>;
  /** The body for a result, or the data of an event, given as JSON. */
  abstract wrap(json: string): string;
  /** The body for an error, or the data of an event that cuts a stream short. */
  abstract wrapError(error: A2AError): string;
  protected abstract statusOf(error: A2AError): number;
  protected abstract contentType(): string;

  onAbort(listener: () => void): void {
    this.port.onAbort(listener);
  }

  run(): void {
    void this.target.endpoint.handle(this).then((reply) => {
      try {
        this.#answer(reply);
      } catch (error) {
        // The fault may be a challenge that cannot stand in a header.
        delete this.port.headers["www-authenticate"];
        this.refuse(unexpected(error, this.site.log));
      }
    });
  }

  refuse(error: A2AError): void {
    const { headers } = this.port;
    if (error.challenges?.length) headers["www-authenticate"] = error.challenges;
    if (error.retryAfterSeconds !== undefined) headers["retry-after"] = `${Math.ceil(error.retryAfterSeconds)}`;
    headers["content-type"] = this.contentType();
    this.port.respond(this.statusOf(error), this.wrapError(error));
  }

  protected parse(body: Uint8Array, admit: Admit): unknown {
    const type = this.port.header("content-type");
    // A page on any origin can post a form, or a body without a type, and its browser adds a client certificate.
    if (type === undefined ? this.port.header("origin") : type !== "application/json" && !JSON_TYPE.test(type)) {
      throw new A2AError("CONTENT_TYPE_NOT_SUPPORTED", "The request's Content-Type must be application/json");
    }
    if ((this.port.header("content-encoding") ?? "identity") !== "identity") {
      throw new A2AError("INVALID_REQUEST", "A compressed request is not accepted. Send it without Content-Encoding.");
    }
    return parseJson(body, this.site.limits.nesting, admit);
  }

  /** A tenant in the path wins over one in the body. */
  protected toCall(operation: OperationName, given: unknown): Call {
    const { dialect, target } = this;
    const { params, alias } = dialect.decodeRequest(operation, given ?? {});
    if (target.tenant && isObject(params)) params.tenant = target.tenant;
    this.#operation = operation;
    this.alias = alias;
    return { operation, dialect, params, alias };
  }

  #answer(reply: Reply): void {
    if ("error" in reply) {
      this.refuse(reply.error);
      return;
    }
    const { port, dialect } = this;
    if (reply.extensions.length > 0) {
      port.headers[extensionsHeader(dialect)] = reply.extensions.join(", ");
    }
    if ("stream" in reply) {
      void sendEvents(reply.stream, port, this, this.site);
      return;
    }
    const result = dialect.encodeResult(this.#operation as UnaryOperation, reply.result as object, this.alias);
    const body = this.wrap(JSON.stringify(result ?? null));
    port.headers["content-type"] = this.contentType();
    port.respond(200, body);
  }
}
