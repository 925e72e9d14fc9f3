import type { IncomingMessage, ServerResponse } from "node:http";
import { NodePort } from "../bindings/node-handler.js";
import type { Site } from "../exchange.js";
import { type MountOptions, mount } from "./mount.js";

interface Reply {
  raw: ServerResponse;
  hijack(): unknown;
  getHeaders(): Record<string, number | string | string[] | undefined>;
}

/** For `app.addHook("onRequest", ...)`, which runs before Fastify reads a body, and for paths that have no route. */
export function fastifyAgents(
  site: Site,
  options: MountOptions = {},
): (request: { raw: IncomingMessage }, reply: Reply, done: () => void) => void {
  const core = mount(site, options);
  return (request, reply, done) => {
    const port = new NodePort(request.raw, reply.raw, site.limits);
    // What earlier hooks set, Fastify would send only with a reply of its own.
    for (const [name, value] of Object.entries(reply.getHeaders())) {
      if (value !== undefined) port.headers[name] = typeof value === "number" ? `${value}` : value;
    }
    if (core.tryServe(port)) reply.hijack();
    done();
  };
}
