import { badConfiguration } from "../../protocol/errors.js";
import { HttpCore } from "../bindings/http-core.js";
import type { Site } from "../exchange.js";

export interface MountOptions {
  /** The start of the public path that a proxy takes off before the app sees a request, such as `/team`. */
  strippedPrefix?: string;
}

/** In an app, other paths are the app's own. So unlike a server that has a port to itself, this guesses no prefix. */
export function mount(site: Site, { strippedPrefix }: MountOptions): HttpCore {
  if (site instanceof Promise) throw badConfiguration("The site is still a promise. Write: await openSite(...)");
  if (!strippedPrefix) return new HttpCore(site, [""]);
  const prefix = strippedPrefix.replace(/\/$/, "");
  const outside = site.endpoints.find(({ url }) => !url.pathname.startsWith(`${prefix}/`));
  if (outside) {
    throw badConfiguration(
      `strippedPrefix must be a start of the path of ${outside.url}, which "${strippedPrefix}" is not.`,
    );
  }
  return new HttpCore(site, ["", prefix]);
}
