import type { Dispatcher } from "undici";
import type { Dialect } from "../protocol/dialects/dialect.js";
import { DIALECTS, dialectFor } from "../protocol/dialects/index.js";
import { A2AError, badConfiguration, hasCode } from "../protocol/errors.js";
import type { Endpoint } from "./discovery/discover.js";
import type { ClientLimits } from "./limits.js";
import { HttpTransport } from "./transports/http.js";
import type { TlsOptions, Transport } from "./transports/transport.js";

/** One way to an agent: an endpoint, spoken to in one dialect. */
export interface Route {
  readonly endpoint: Endpoint;
  readonly dialect: Dialect;
  readonly transport: Transport;
}

export interface RouteOptions {
  limits: ClientLimits;
  tls: TlsOptions | undefined;
  dispatcher: Dispatcher;
}

/** The route in use. If the card does not settle the version, others wait until the agent has understood a message. */
export class Routes {
  current: Route;
  readonly #all: readonly Route[];
  #untried: Route[];

  constructor(first: Route, others: Route[]) {
    this.current = first;
    this.#all = [first, ...others];
    this.#untried = others;
  }

  /** Moves on to the next dialect, unless another request already has. False if none is left. */
  leave(route: Route): boolean {
    if (route === this.current) this.current = this.#untried.shift() ?? route;
    return route !== this.current;
  }

  confirm(): void {
    if (this.#untried.length > 0) this.#untried = [];
  }

  close(): void {
    for (const { transport } of this.#all) transport.close();
  }
}

/** By the card's first endpoint that can be opened. */
export async function openRoutes(endpoints: readonly Endpoint[], options: RouteOptions): Promise<Routes> {
  let failure: unknown;
  for (const endpoint of endpoints) {
    try {
      const dialect = dialectOf(endpoint);
      const others = endpoint.versionGuessed ? DIALECTS[endpoint.binding].filter((other) => other !== dialect) : [];
      const open = (dialect: Dialect): Promise<Route> => openRoute(endpoint, dialect, options);
      return new Routes(await open(dialect), await Promise.all(others.map(open)));
    } catch (error) {
      // gRPC is an optional dependency, and the card may offer another binding.
      failure ??= error;
    }
  }
  throw failure;
}

function dialectOf({ binding, version }: Endpoint): Dialect {
  const dialect = dialectFor(binding, version);
  if (dialect) return dialect;
  const known = DIALECTS[binding].map((known) => `"${known.version}"`).join(", ");
  throw badConfiguration(`A2A ${version} cannot be spoken over ${binding}. The version option takes ${known}.`);
}

async function openRoute(endpoint: Endpoint, dialect: Dialect, { dispatcher, ...rest }: RouteOptions): Promise<Route> {
  const options = { url: endpoint.url, dialect, ...rest };
  const { binding } = endpoint;
  const transport =
    binding === "GRPC"
      ? await (await import("./transports/grpc.js")).openGrpcTransport(options)
      : new HttpTransport(binding, options, dispatcher);
  return { endpoint, dialect, transport };
}

/** The agent ran nothing, since it did not understand the request. */
export function isVersionMismatch(error: unknown): error is A2AError {
  return hasCode(error, "METHOD_NOT_FOUND") || hasCode(error, "VERSION_NOT_SUPPORTED");
}

export function explainMismatch(error: A2AError, operation: string, { endpoint, dialect }: Route): A2AError {
  const others = DIALECTS[endpoint.binding].filter((other) => other !== dialect).map(({ version }) => `"${version}"`);
  const message =
    `The agent does not take ${operation} in A2A ${dialect.version} over ${endpoint.binding} (${error.message}). ` +
    `If its card gives the wrong version, set the version option (--a2a-version) to ${others.join(" or ")}.`;
  return new A2AError(error.code, message, { cause: error });
}
