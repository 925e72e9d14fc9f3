// The HTTP+JSON binding (specification 11). The path tells the dialect.

import type { Admit } from "../../net/json.js";
import { parseVersion, versionNotSupported } from "../../protocol/dialects/index.js";
import { A2AError, invalidParams } from "../../protocol/errors.js";
import { camelCase, isObject } from "../../protocol/proto-json.js";
import { mappingOf, toRestError } from "../../protocol/wire-errors.js";
import type { Call, Site } from "../exchange.js";
import { HttpExchange } from "./http-exchange.js";
import type { HttpPort } from "./http-port.js";
import type { RestTarget } from "./router.js";

const A2A_JSON = "application/a2a+json";

export class RestExchange extends HttpExchange<RestTarget> {
  readonly binding = "HTTP+JSON";

  constructor(site: Site, port: HttpPort, target: RestTarget) {
    super(site, port, target, target.dialect);
    // A shared cache would keep an answer to a request that an API key or a certificate authenticated.
    if (port.method === "GET") port.headers["cache-control"] = "no-store";
  }

  decode(admit: Admit): Call | Promise<Call> {
    const asked = this.askedVersion();
    if (asked && parseVersion(asked) !== this.dialect.version) throw versionNotSupported(asked, [this.dialect]);
    if (this.method !== "POST") return this.#decode(this.#query());
    return this.port.readBody().then((body) => this.#decode(body.length > 0 ? this.parse(body, admit) : {}));
  }

  #query(): object {
    const { search } = this;
    if (!search) return {};
    // A plus sign is that of a time zone or of base64 (RFC 3986), unless a form encoder wrote it for a space in an id.
    const query = search.replace(/(?<=(?:after|token)=)[^&]*/gi, (value) => value.replaceAll("+", "%2B"));
    return Object.fromEntries([...new URLSearchParams(query)].map(([name, value]) => [camelCase(name), value]));
  }

  #decode(params: unknown): Call {
    if (!isObject(params)) throw new A2AError("INVALID_REQUEST", "The request's body must be a JSON object");
    const { fields, route } = this.target;
    for (const field in fields) {
      // The path wins over the body, in either spelling.
      for (const name in params) if (camelCase(name) === field) delete params[name];
      try {
        params[field] = decodeURIComponent(fields[field] ?? "");
      } catch {
        throw invalidParams({ field, description: "expected percent-encoded UTF-8 in the path" });
      }
    }
    return this.toCall(route.operation, params);
  }

  wrap(json: string): string {
    return json;
  }

  wrapError(error: A2AError): string {
    return JSON.stringify(toRestError(error, this.dialect.version));
  }

  protected statusOf(error: A2AError): number {
    return mappingOf(error).http;
  }

  /** The protocol's own media type, unless the client speaks only plain JSON. */
  protected contentType(): string {
    const spoken = `${this.header("accept")} ${this.header("content-type")}`;
    const plain = this.dialect.version !== "1.0" || (spoken.includes("application/json") && !spoken.includes(A2A_JSON));
    return plain ? "application/json" : A2A_JSON;
  }
}
