// What the HTTP and gRPC listeners share.

import { constants } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";
import { createSecureContext, type SecureContextOptions, type TlsOptions } from "node:tls";
import { badConfiguration } from "../../protocol/errors.js";
import type { Site } from "../exchange.js";
import type { Limits } from "../limits.js";

export interface ListenOptions {
  host: string;
  /** 0 picks a free port. */
  port: number;
  grpcPort?: number | undefined;
  /** At least `cert` and `key`, as PEM. Both ports use it. */
  tls?: SecureContextOptions | undefined;
  limits: Limits;
  wantsClientCertificate?: boolean | undefined;
}

export interface Listener {
  readonly port: number;
  readonly grpcPort?: number | undefined;
  /** Until this is called, requests wait: a port that is open can be used. */
  attach(site: Site): void;
  /**
   * Stops listening at once, and ends each connection when it is idle. Resolves when the last has ended, so drain the
   * engine before waiting for it. What is still open shortly after `limits.shutdownMs` is cut.
   */
  close(): Promise<void>;
}

/** Longer than the minute after which load balancers drop an idle connection, so that they close it first. */
export const KEEP_ALIVE_MS = 65_000;
/** For the last answers of a shutdown to leave. */
export const LAST_WORDS_MS = 2000;

export function tlsOptions(tls: SecureContextOptions, { limits, wantsClientCertificate }: ListenOptions): TlsOptions {
  try {
    if (!tls.pfx && !(tls.cert && tls.key)) throw new Error("one is missing");
    createSecureContext(tls);
  } catch (error) {
    const reason = (error as Error).message;
    throw badConfiguration(`tls needs a cert and its key, each as PEM text and not as a path: ${reason}`, error);
  }
  const options = { ...tls, handshakeTimeout: limits.senderIdleMs };
  if (!wantsClientCertificate) return options;
  // The authenticator judges the chain, so that the card stays public. A resumed session would have only the leaf.
  const secureOptions = (tls.secureOptions ?? 0) | constants.SSL_OP_NO_TICKET;
  return { ...options, requestCert: true, rejectUnauthorized: false, secureOptions };
}

/** Gives the port that was bound. `option` is the setting that chose it. */
export async function bind(server: Server, host: string, port: number, option: string): Promise<number> {
  try {
    await once(server.listen({ host, port, backlog: 4096 }), "listening");
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const reason = code === "EADDRINUSE" ? "another program is using it" : message;
    throw badConfiguration(
      `Cannot listen on ${host} port ${port}: ${reason}. Choose another ${option} or host.`,
      error,
    );
  }
  return (server.address() as AddressInfo).port;
}
