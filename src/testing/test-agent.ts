import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect } from "../client/connect.js";
import type { ConnectOptions } from "../client/options.js";
import type { Peer } from "../client/peer.js";
import { anyOf } from "../identity/auth.js";
import { fetchHandler } from "../server/bindings/fetch-handler.js";
import type { Agent } from "../server/define-agent.js";
import { openSite, type SiteOptions } from "../server/site.js";
import { sqlite } from "../store/providers.js";
import { FetchDispatcher } from "./fetch-dispatcher.js";
import { TEST_CALLER_HEADER, type TestCaller, TestCallers } from "./test-callers.js";

/** Nothing ever connects to it. It is a local name (RFC 6761), so the card may name local URLs, as in development. */
const TEST_URL = "https://agent.localhost/";

export interface TestAgent {
  /** A client whose requests the agent takes as this caller's. A string is the caller's subject. */
  as(caller: string | TestCaller, options?: ConnectOptions): Promise<Peer>;
  /** A client that the agent's own `auth` has to accept. */
  connect(options?: ConnectOptions): Promise<Peer>;
  close(): Promise<void>;
}

/**
 * Runs an agent in this process, with no socket. Requests take the real way: encoding, authentication, scopes, owners,
 * the engine and the store. Unless `options.store` says otherwise, that store is in memory and not the agent's own.
 */
export async function testAgent(agent: Agent, options: Partial<SiteOptions> = {}): Promise<TestAgent> {
  const callers = new TestCallers();
  const dataDir = await mkdtemp(join(tmpdir(), "legate-test-"));
  const removeData = (): Promise<void> => rm(dataDir, { recursive: true, force: true });
  const settings = { url: TEST_URL, store: sqlite(":memory:"), dataDir, ...options };
  const site = await openSite(
    { ...agent, auth: anyOf(callers.auth, agent.auth) },
    { ...settings, limits: { shutdownMs: 1, ...options.limits } },
  ).catch(async (error) => {
    await removeData();
    throw error;
  });
  const dispatcher = new FetchDispatcher(fetchHandler(site));
  const url = site.endpoints[0]?.url ?? site.url;
  const open = (given: ConnectOptions = {}): Promise<Peer> => connect(url, { ...given, dispatcher });
  return {
    connect: open,
    as(caller, given) {
      const key = callers.name(typeof caller === "string" ? { subject: caller } : caller);
      return open({ ...given, headers: { ...given?.headers, [TEST_CALLER_HEADER]: key } });
    },
    close: () => site.close().finally(removeData),
  };
}
