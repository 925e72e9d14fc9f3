import { isIPv6 } from "node:net";
import type { SecureContextOptions } from "node:tls";
import { badConfiguration } from "../protocol/errors.js";
import { resolveLimits } from "../protocol/limits.js";
import { isLoopbackHost } from "../protocol/loopback.js";
import { type Listener, listen } from "./bindings/listen.js";
import { checkOptions } from "./check-settings.js";
import type { Agent } from "./define-agent.js";
import { DEFAULT_LIMITS } from "./limits.js";
import { plainHttp, publicUrl } from "./public-url.js";
import { OpenSite, type SiteOptions } from "./site.js";

export interface ServeOptions extends Omit<SiteOptions, "url"> {
  /** The public base URL. On loopback, the default is the address that is listened on. */
  url?: string | URL;
  /** The default is the port of a loopback `url`, or else 8080. With 0 the system picks one. */
  port?: number;
  /** The address to listen on. The default is 127.0.0.1. */
  host?: string;
  /** Serves gRPC too, which needs the package `@grpc/grpc-js`. */
  grpcPort?: number;
  /** At least `cert` and `key`, as PEM. */
  tls?: SecureContextOptions;
}

export interface Server {
  /** The public base URL. */
  readonly url: string;
  readonly port: number;
  readonly grpcPort: number | undefined;
  readonly metricsUrl: string | undefined;
  /** Stops listening, lets running turns finish for up to `limits.shutdownMs`, and closes the store. */
  close(): Promise<void>;
}

export async function serve(agents: Agent | readonly Agent[], options: ServeOptions = {}): Promise<Server> {
  checkOptions(options);
  const { host = "127.0.0.1", tls, grpcPort } = options;
  const given =
    options.url === undefined ? undefined : new URL(publicUrl(options.url, options.dangerouslyAllowPlainHttp));
  const port = options.port ?? (given?.port && isLoopbackHost(given.hostname) ? Number(given.port) : 8080);
  if (!isLoopbackHost(host)) checkExposure(host, given, options);
  const listening = { host, port, grpcPort, tls, limits: resolveLimits(DEFAULT_LIMITS, options.limits) };

  let listener: Listener | undefined;
  let site: OpenSite | undefined;
  const close = async (): Promise<void> => void (await Promise.all([listener?.close(), site?.close()]));
  try {
    // A port that the system picks goes into the cards, so it is bound before anything knows who needs a certificate.
    if (port === 0 || grpcPort === 0) listener = await listen({ ...listening, wantsClientCertificate: true });
    const url =
      given ?? new URL(`${tls ? "https" : "http"}://${isIPv6(host) ? `[${host}]` : host}:${listener?.port ?? port}`);
    const grpcUrl =
      options.grpcUrl ?? (grpcPort === undefined ? undefined : `${url.hostname}:${listener?.grpcPort ?? grpcPort}`);
    site = await OpenSite.prepare(agents, { ...options, url, grpcUrl });
    listener ??= await listen({ ...listening, wantsClientCertificate: site.wantsClientCertificate });
    await site.start();
    listener.attach(site);
  } catch (error) {
    await close();
    throw error;
  }
  site.log.info({ url: site.url }, "Serving");
  let closing: Promise<void> | undefined;
  return {
    url: site.url,
    port: listener.port,
    grpcPort: listener.grpcPort,
    metricsUrl: site.metricsUrl,
    close: () => (closing ??= close()),
  };
}

export function checkExposure(host: string, url: URL | undefined, options: ServeOptions): void {
  const { tls, dangerouslyAllowPlainHttp } = options;
  if (!url)
    throw badConfiguration(
      `To listen on ${host}, set url to the address that callers use. For a gateway, that is --public-url or publicUrl.`,
    );
  if (!tls && url.protocol === "http:" && !dangerouslyAllowPlainHttp) throw plainHttp(host);
}
