import { join } from "node:path";
import type { Logger } from "pino";
import { defaultLog } from "../audit/log.js";
import { dataDirectory } from "../identity/data-directory.js";
import type { AgentCard } from "../protocol/card-types.js";
import type { Version } from "../protocol/dialects/dialect.js";
import { badConfiguration } from "../protocol/errors.js";
import { resolveLimits } from "../protocol/limits.js";
import type { StoreProvider } from "../store/contract.js";
import { sqlite } from "../store/providers.js";
import { scopesOf } from "./access.js";
import { checkDefinition, checkOptions } from "./check-settings.js";
import type { Agent } from "./define-agent.js";
import type { Endpoint, Resource, Site } from "./exchange.js";
import { agentIdOf, HostedAgent } from "./hosted-agent.js";
import { DEFAULT_LIMITS, type Limits } from "./limits.js";
import { Pipeline } from "./pipeline.js";
import { publicUrl } from "./public-url.js";
import { publishCard } from "./publish-card.js";
import { siteResources } from "./resources.js";
import { Room, type Rooms } from "./room.js";
import { type StorageOptions, Storages } from "./storages.js";

export interface SiteOptions extends StorageOptions {
  /** The public base URL, which goes into the cards. */
  url: string | URL;
  /** The public address of the gRPC listener, as `host:port`. */
  grpcUrl?: string;
  /** In place of each agent's own. */
  store?: StoreProvider;
  /** For the default store and the local issuer's key. The default is `LEGATE_DATA`, or `.legate`. */
  dataDir?: string;
  limits?: Partial<Limits>;
  /** Origins whose pages may call the agents. */
  cors?: string[];
  log?: Logger;
  /** Allows plain HTTP beyond loopback, where the network is encrypted by other means. */
  dangerouslyAllowPlainHttp?: boolean;
}

/** Agents with their stores and engines open, ready to be mounted in an HTTP server. */
export class OpenSite implements Site {
  readonly url: string;
  readonly limits: Limits;
  readonly corsOrigins: readonly string[];
  readonly log: Logger;
  readonly endpoints: Endpoint[] = [];
  resources: ReadonlyMap<string, Resource> = new Map();
  readonly #options: SiteOptions;
  readonly #storages: Storages;
  readonly #rooms: Rooms;
  readonly #agents: HostedAgent[] = [];
  #closing: Promise<void> | undefined;

  private constructor(options: SiteOptions) {
    this.url = publicUrl(options.url, options.dangerouslyAllowPlainHttp);
    this.limits = resolveLimits(DEFAULT_LIMITS, options.limits);
    this.#rooms = { requests: new Room(this.limits), reads: new Room(this.limits) };
    this.corsOrigins = options.cors ?? [];
    this.log = options.log ?? defaultLog();
    this.#options = options;
    this.#storages = new Storages(options, this.log);
  }

  /** Checks and opens everything, but takes over no task until `start`. */
  static async prepare(agents: Agent | readonly Agent[], options: SiteOptions): Promise<OpenSite> {
    const site = new OpenSite(options);
    try {
      for (const [url, group] of byEndpoint([agents].flat(), site.url)) await site.#host(url, group);
      site.resources = siteResources(site.url, site.#agents, () => site.#closing !== undefined);
      return site;
    } catch (error) {
      await site.close();
      throw error;
    }
  }

  get wantsClientCertificate(): boolean {
    return this.#agents.some(({ hosting }) => hosting.authenticator.wantsClientCertificate);
  }

  get metricsUrl(): string | undefined {
    return this.#agents[0]?.hosting.observer.metricsUrl;
  }

  async start(): Promise<void> {
    for (const agent of this.#agents) await agent.start();
  }

  async publish(card: AgentCard, version: Version): Promise<object> {
    const agent = this.#agents.find(({ ownCard }) => ownCard === card) as HostedAgent;
    await agent.definition.standIn?.ready();
    return publishCard(agent.card, version, agent.hosting);
  }

  /** Lets running turns finish for up to `limits.shutdownMs`, then closes the stores. */
  close(): Promise<void> {
    this.#closing ??= Promise.all(this.#agents.map((agent) => agent.close())).then(() => this.#storages.close());
    return this.#closing;
  }

  async #host(url: string, group: Agent[]): Promise<void> {
    const { limits, log } = this;
    const { grpcUrl } = this.#options;
    const dataDir = dataDirectory(this.#options.dataDir);
    const storageOf = (agent: Agent): ReturnType<Storages["open"]> =>
      this.#storages.open(this.#options.store ?? agent.store ?? sqlite(join(dataDir, "tasks.db")));
    const first = group[0] as Agent;
    const authenticator = await first.auth.open({
      url,
      scopes: [...new Set(group.flatMap(scopesOf))],
      skillAuth: group.flatMap(({ skills }) => Object.values(skills).flatMap((skill) => skill.auth ?? [])),
      dataDir,
      store: (await storageOf(first)).store,
      log,
    });
    const hosted: HostedAgent[] = [];
    for (const agent of group) {
      // gRPC has no paths, so it reaches the first endpoint only.
      const hosting = { ...(await storageOf(agent)), url, grpcUrl: this.endpoints.length === 0 ? grpcUrl : undefined };
      hosted.push(new HostedAgent(agent, { ...hosting, authenticator, limits, rooms: this.#rooms, dataDir, log }));
      this.#agents.push(hosted.at(-1) as HostedAgent);
    }
    this.endpoints.push(new Pipeline(hosted));
  }
}

/** Opens agents for an existing app: pass the site to one of the adapters. */
export async function openSite(agents: Agent | readonly Agent[], options: SiteOptions): Promise<OpenSite> {
  checkOptions(options);
  const site = await OpenSite.prepare(agents, options);
  await site.start().catch(async (error) => {
    await site.close();
    throw error;
  });
  return site;
}

function byEndpoint(agents: readonly Agent[], base: string): Map<string, Agent[]> {
  if (agents.length === 0) throw badConfiguration("There is no agent to serve.");
  const endpoints = new Map<string, Agent[]>();
  const ids = new Set<string>();
  for (const agent of agents) {
    checkDefinition(agent);
    const url =
      base +
      (agent.path ?? "")
        .split("/")
        .filter(Boolean)
        .map((segment) => `${segment}/`)
        .join("");
    const group = endpoints.get(url) ?? [];
    if (ids.has(agentIdOf(agent))) {
      throw badConfiguration(`Two agents would store their tasks under "${agentIdOf(agent)}". Give each its own id.`);
    }
    if (group.some(({ tenant }) => tenant === agent.tenant)) {
      throw badConfiguration(`Two agents would be served at ${url}. Give each its own path or tenant.`);
    }
    if (group.some(({ auth }) => auth !== agent.auth)) {
      throw badConfiguration(
        `A caller is authenticated before its tenant is read, so the agents at ${url} must share one auth value. Or give each its own path.`,
      );
    }
    ids.add(agentIdOf(agent));
    endpoints.set(url, [...group, agent]);
  }
  return endpoints;
}
