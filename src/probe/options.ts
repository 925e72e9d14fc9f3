import type { Credential } from "../client/credentials/credential.js";
import type { ConnectOptions } from "../client/options.js";
import type { TlsOptions } from "../client/transports/transport.js";
import type { Content } from "../protocol/parts.js";
import type { CheckId } from "./catalogue.js";

/** docs/probe.md explains each of these. */
export const DEFAULT_PROBE_LIMITS = {
  requests: 1000,
  totalMs: 5 * 60_000,
  requestMs: 30_000,
  waitMs: 5_000,
};

export type ProbeLimits = Readonly<typeof DEFAULT_PROBE_LIMITS>;

export type Credentials = Credential | readonly Credential[];

type Trust = "cardUrl" | "allowOrigins" | "keys" | "lockFile" | "dangerouslyAllowHttp";

export interface ProbeOptions extends Pick<ConnectOptions, Trust | "binding" | "version" | "tenant" | "headers"> {
  /** PEM certificates to trust. A client certificate is a credential, and belongs to an identity. */
  tls?: Pick<TlsOptions, "ca"> | undefined;
  /** The first identity, which owns the tasks. */
  auth?: Credentials | undefined;
  /** A second identity, which must not see them. */
  otherAuth?: Credentials | undefined;
  expiredAuth?: Credential | undefined;
  wrongAudienceAuth?: Credential | undefined;
  /** What to send. The agent runs it several times on each interface. */
  message?: Content | undefined;
  /** The id of a skill in the card. */
  skill?: string | undefined;
  /** A port of 127.0.0.1 that the agent allows webhooks to. The probe listens there. */
  webhookPort?: number | undefined;
  /** These are reported as not run. */
  skip?: readonly CheckId[] | undefined;
  limits?: Partial<ProbeLimits> | undefined;
  /** Stops after the current request. The probe still cancels its tasks and gives its report. */
  signal?: AbortSignal | undefined;
  /** Called as each check begins. */
  onCheck?: ((check: CheckId, where: string | undefined) => void) | undefined;
}
