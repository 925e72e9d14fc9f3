// Every label comes from the configuration or from a fixed list. Nothing that a caller or a peer chooses is one.

import type { Logger } from "pino";
import { Counter, collectDefaultMetrics, Histogram, Registry } from "prom-client";
import { ALERT_TYPES, type AlertType } from "../audit/alert.js";
import { createServer } from "../net/node-http.js";
import type { AuditRecord } from "../store/audit-contract.js";
import { bind } from "./bindings/sockets.js";
import type { Hop } from "./hop.js";
import { failedAuthentication } from "./observer-rates.js";

export interface MetricsOptions {
  port: number;
  /** Loopback by default. The listener has no authentication. */
  host?: string;
}

const SECONDS = [0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600];

const shared = new WeakMap<MetricsOptions, Metrics>();

/** The stores of one site come with the same options, and share a listener until the last of them closes it. */
export async function openMetrics(options: MetricsOptions, log: Logger): Promise<Metrics> {
  let metrics = shared.get(options);
  if (!metrics?.users) {
    metrics = new Metrics();
    await metrics.listen(options, log);
    shared.set(options, metrics);
  }
  metrics.users++;
  return metrics;
}

export class Metrics {
  url = "";
  users = 0;
  readonly #registry = new Registry();
  readonly #requests = this.#counter("requests", "Requests answered", ["agent", "method", "outcome"]);
  readonly #failures = this.#counter("authentication_failures", "Requests without a valid credential", [
    "agent",
    "scheme",
    "reason",
  ]);
  readonly #denials = this.#counter("authorization_denials", "Known callers that were refused", ["agent", "method"]);
  readonly #tasks = this.#counter("tasks", "Tasks that ended or paused", ["agent", "state"]);
  readonly #outbound = this.#counter("outbound_requests", "Calls to peers and to webhooks", ["method", "outcome"]);
  readonly #alerts = this.#counter("alerts", "Alerts raised, repeats included", ["type"]);
  readonly #lost = this.#counter("audit_failures", "Audit records that went to the log, as the store refused them", []);
  readonly #duration = new Histogram({
    name: "legate_request_duration_seconds",
    help: "Time until the answer, or until a stream's start, of the requests that succeeded",
    labelNames: ["agent", "method"],
    buckets: SECONDS,
    registers: [this.#registry],
  });
  readonly #server = createServer({ requestTimeout: 10_000, headersTimeout: 10_000 });

  constructor() {
    collectDefaultMetrics({ register: this.#registry });
    // A series that starts at 1 has no increase, so a rule would miss the first alert of each type.
    for (const type of ALERT_TYPES) this.#alerts.inc({ type }, 0);
  }

  async listen({ port, host = "127.0.0.1" }: MetricsOptions, log: Logger): Promise<void> {
    this.#server.maxConnections = 64;
    this.#server.on("request", async (request, response) => {
      if (request.url?.split("?")[0] !== "/metrics") return void response.writeHead(404).end();
      try {
        const text = await this.#registry.metrics();
        response.writeHead(200, { "content-type": this.#registry.contentType }).end(text);
      } catch (err) {
        log.error({ err }, "The metrics could not be collected");
        response.writeHead(500).end();
      }
    });
    const bound = await bind(this.#server, host, port, "metrics.port");
    this.url = `http://${host.includes(":") ? `[${host}]` : host}:${bound}/metrics`;
    log.info({ url: this.url }, "Serving metrics");
  }

  inbound(hop: Hop, ms: number): void {
    const { callee: agent, method, outcome } = hop.audit;
    this.#requests.inc({ agent, method, outcome });
    if (outcome === "ok") this.#duration.observe({ agent, method }, ms / 1000);
    else if (outcome === "PERMISSION_DENIED") this.#denials.inc({ agent, method });
    else if (failedAuthentication(hop)) {
      const { scheme = "none", reason = "unknown" } = hop.error?.metadata ?? {};
      this.#failures.inc({ agent, scheme, reason });
    }
  }

  outbound({ method, outcome, count }: AuditRecord): void {
    this.#outbound.inc({ method, outcome: outcome.replace(/^(HTTP_\d)\d\d$/, "$1xx") }, count ?? 1);
  }

  taskSettled(agent: string, state: string): void {
    this.#tasks.inc({ agent, state });
  }

  alert(type: AlertType): void {
    this.#alerts.inc({ type });
  }

  auditFailed(): void {
    this.#lost.inc();
  }

  async close(): Promise<void> {
    if (--this.users > 0) return;
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.#server.closeAllConnections();
    await closed;
  }

  #counter<Label extends string>(name: string, help: string, labelNames: Label[]): Counter<Label> {
    return new Counter({ name: `legate_${name}_total`, help, labelNames, registers: [this.#registry] });
  }
}
