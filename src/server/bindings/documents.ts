// What is served beside the protocol: the agent card, and the site's resources.

import { hash } from "node:crypto";
import type { AgentCard } from "../../protocol/card-types.js";
import { parseVersion } from "../../protocol/dialects/index.js";
import type { Site } from "../exchange.js";
import type { HttpPort } from "./http-port.js";
import { HttpRequest } from "./http-request.js";
import type { CardTarget, ResourceTarget } from "./router.js";

const CARD_SECONDS = 300;

interface Rendered {
  body: string;
  etag: string;
  modified: string;
}

const rendered = new WeakMap<object, Rendered>();

function render(card: object): Rendered {
  const known = rendered.get(card);
  if (known) return known;
  const body = JSON.stringify(card);
  const fresh = { body, etag: `"${hash("sha256", body, "base64url")}"`, modified: new Date().toUTCString() };
  rendered.set(card, fresh);
  return fresh;
}

/** RFC 9110 13.2.2: the date counts only when no tag is given. */
function isCurrent(port: HttpPort, { etag, modified }: Rendered): boolean {
  const tags = port.header("if-none-match");
  if (tags !== undefined) return tags === "*" || tags.includes(etag);
  return Date.parse(port.header("if-modified-since") ?? "") >= Date.parse(modified);
}

export async function serveCard(site: Site, port: HttpPort, { url, card, olderName }: CardTarget): Promise<void> {
  const asked = new HttpRequest(port, url).askedVersion();
  // A version that we do not know is a later one, and the card tells its client what we speak.
  const wanted = asked ? (parseVersion(asked) ?? "1.0") : olderName ? "0.1" : "0.3";
  const version = card.supportedInterfaces.every(({ protocolVersion }) => protocolVersion === "1.0") ? "1.0" : wanted;
  const published = await site.publish(card, version);
  const document = render(published);
  const { headers } = port;
  headers.etag = document.etag;
  headers["last-modified"] = document.modified;
  // A gateway has no skills until it has seen its upstream, which may be in a moment.
  const isFinal = (published as AgentCard).skills.length > 0;
  headers["cache-control"] = isFinal ? `public, max-age=${CARD_SECONDS}` : "no-cache";
  headers.vary = headers.vary ? `${headers.vary}, A2A-Version` : "A2A-Version";
  if (isCurrent(port, document)) return port.respond(304);
  headers["content-type"] = "application/json";
  port.respond(200, document.body);
}

export async function serveResource(port: HttpPort, { url, resource }: ResourceTarget): Promise<void> {
  const presented = new HttpRequest(port, url);
  const { method } = port;
  // Nothing is read until the resource asks for it.
  const pull = async (controller: ReadableStreamDefaultController): Promise<void> => {
    controller.enqueue(await port.readBody());
    controller.close();
  };
  const body = method === "GET" || method === "HEAD" ? null : new ReadableStream({ pull }, { highWaterMark: 0 });
  if (method === "TRACE") return port.respond(405, "");
  const request = new Request(url + presented.search, { method, headers: port.allHeaders(), body, duplex: "half" });
  const response = await resource(request, presented);
  const bytes = response.body ? new Uint8Array(await response.arrayBuffer()) : undefined;
  for (const [name, value] of response.headers) {
    const earlier = port.headers[name];
    port.headers[name] = earlier === undefined ? value : [earlier, value].flat();
  }
  port.respond(response.status, bytes);
}
