import type { IncomingMessage } from "node:http";
import { peerCertificates } from "../bindings/certificates.js";
import { FetchPort } from "../bindings/fetch-handler.js";
import type { Site } from "../exchange.js";
import { type MountOptions, mount } from "./mount.js";

interface Context {
  req: { raw: Request };
  /** On Node, it holds the request as `incoming`. */
  env: unknown;
}

/** For `app.use`, before any middleware that reads the body. */
export function honoAgents(
  site: Site,
  options: MountOptions = {},
): (context: Context, next: () => Promise<void>) => Promise<Response | undefined> {
  const core = mount(site, options);
  return async ({ req, env }, next) => {
    const socket = (env as { incoming?: IncomingMessage } | undefined)?.incoming?.socket;
    const connection = { remoteAddress: socket?.remoteAddress, certificates: peerCertificates(socket) };
    const port = new FetchPort(req.raw, site.limits, connection);
    if (core.tryServe(port)) return port.response;
    await next();
    return undefined;
  };
}
