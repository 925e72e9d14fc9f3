import { A2AError } from "../../protocol/errors.js";
import { mappingOf, toRestError } from "../../protocol/wire-errors.js";
import type { Site } from "../exchange.js";
import { allowOrigin, answerPreflight, checkOrigins } from "./cors.js";
import { serveCard, serveResource } from "./documents.js";
import type { HttpPort } from "./http-port.js";
import { JsonRpcExchange } from "./json-rpc.js";
import { RestExchange } from "./rest.js";
import { Router, type Target } from "./router.js";
import { unexpected } from "./unexpected.js";

const METHODS = ["GET", "POST", "DELETE"];

/** Both HTTP bindings and the documents beside them, for any runtime. */
export class HttpCore {
  readonly #site: Site;
  readonly #router: Router;

  constructor(site: Site, prefixes?: readonly string[]) {
    checkOrigins(site.corsOrigins);
    this.#site = site;
    this.#router = new Router(site, prefixes);
  }

  /** Answers every request. */
  serve(port: HttpPort): void {
    if (this.tryServe(port)) return;
    // Not in `tryServe`: in an app, the page at the agent's URL is the app's.
    const home = this.#router.findHome(port.method, pathOf(port.target));
    if (home) {
      this.#answer(port, home, false);
      return;
    }
    const allowed = METHODS.filter((method) => this.#router.find(method, pathOf(port.target)));
    const hint = "JSON-RPC is a POST to the agent's URL, and its card is beneath that at .well-known/agent-card.json.";
    if (allowed.length > 0) port.headers.allow = allowed.join(", ");
    const cause = allowed.length > 0 ? `This path takes ${port.headers.allow}` : "Nothing is served at this path";
    refuse(port, new A2AError("METHOD_NOT_FOUND", `${cause}. ${hint}`), allowed.length > 0 ? 405 : 404);
  }

  /** False, with nothing touched, for a request that is not the site's. */
  tryServe(port: HttpPort): boolean {
    const asked = port.method === "OPTIONS" ? port.header("access-control-request-method") : undefined;
    const target = this.#router.find(asked ?? port.method, pathOf(port.target));
    if (target) this.#answer(port, target, asked !== undefined);
    return target !== undefined;
  }

  #answer(port: HttpPort, target: Target, isPreflight: boolean): void {
    const site = this.#site;
    // Pages such as the approval page are for their own origin alone.
    const shared = site.corsOrigins.length > 0 && (target.kind !== "resource" || target.url.includes("/.well-known/"));
    const allowed = shared && allowOrigin(port, site.corsOrigins);
    if (isPreflight) answerPreflight(port, allowed);
    else if (target.kind === "json-rpc") new JsonRpcExchange(site, port, target).run();
    else if (target.kind === "rest") new RestExchange(site, port, target).run();
    else {
      const served = target.kind === "card" ? serveCard(site, port, target) : serveResource(port, target);
      served.catch((error) => refuse(port, unexpected(error, site.log)));
    }
  }
}

function pathOf(target: string): string {
  // A request may name a whole URL (RFC 9112, 3.2.2).
  if (!target.startsWith("/") && URL.canParse(target)) return new URL(target).pathname;
  const query = target.indexOf("?");
  return query === -1 ? target : target.slice(0, query);
}

/** An error outside both bindings. */
function refuse(port: HttpPort, error: A2AError, status = mappingOf(error).http): void {
  port.headers["content-type"] = "application/json";
  port.respond(status, JSON.stringify(toRestError(error, "1.0", status)));
}
