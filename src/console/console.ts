import { randomBytes, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import type { Logger } from "pino";
import { defaultLog } from "../audit/log.js";
import { createServer } from "../net/node-http.js";
import { A2AError, isWireCode, WIRE_ERRORS } from "../protocol/errors.js";
import { isLoopbackHost } from "../protocol/loopback.js";
import { bind } from "../server/bindings/sockets.js";
import type { StoreProvider } from "../store/contract.js";
import { type Api, openApi } from "./api.js";
import { type Asset, readAssets } from "./assets.js";

export interface ConsoleOptions {
  store: StoreProvider;
  /** A free one by default. The host is always loopback. */
  port?: number;
  /** Where cards are approved. By default, the lock file that each alert names. */
  lockFile?: string;
  /** A log, or any file with checkpoints, against which the audit log is verified. */
  checkpointFile?: string;
  log?: Logger;
}

export interface OpenConsole {
  /** It holds this run's token: whoever has it can read every task. */
  readonly url: string;
  close(): Promise<void>;
}

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
};

/** Serves the console for a store that exists. */
export async function openConsole(options: ConsoleOptions): Promise<OpenConsole> {
  const { log = defaultLog(), port = 0 } = options;
  const assets = await readAssets();
  const store = await options.store.open({ log, existing: true });
  const api = openApi(store, options);
  // The token is in the path, and not in a cookie, since a browser shows cookies to every port of a host.
  const base = `/${randomBytes(24).toString("base64url")}/`;
  const server = createServer(async (request, response) => {
    let status = 200;
    const { type, body } = await answer(request, base, assets, api).catch((error) => {
      const known = error instanceof A2AError;
      if (!known) log.error({ err: error }, "The console could not answer");
      status = !known ? 500 : isWireCode(error.code) ? WIRE_ERRORS[error.code].http : 409;
      return { type: "text/plain; charset=utf-8", body: known ? error.message : "That failed. See the console's log." };
    });
    response.writeHead(status, { ...HEADERS, "content-type": type }).end(body);
  });

  let closing: Promise<void> | undefined;
  async function close(): Promise<void> {
    server.close().closeAllConnections();
    await api.close();
    await store.close();
  }
  try {
    const url = `http://127.0.0.1:${await bind(server, "127.0.0.1", port, "port")}${base}`;
    return { url, close: () => (closing ??= close()) };
  } catch (error) {
    await close();
    throw error;
  }
}

async function answer(request: IncomingMessage, base: string, assets: Map<string, Asset>, api: Api): Promise<Asset> {
  const { pathname, searchParams } = admit(request, base);
  const name = pathname.slice(base.length);
  const asset = request.method === "GET" && assets.get(name);
  if (asset) return asset;
  const route = api.routes.get(`${request.method} ${name}`);
  if (!route) throw new A2AError("METHOD_NOT_FOUND", "The console has no such page.");
  return { type: "application/json", body: JSON.stringify((await route(searchParams)) ?? null) };
}

function admit({ method, url: target = "", headers }: IncomingMessage, base: string): URL {
  // Any port will do, so that a tunnel works. A name that was rebound to loopback will not.
  const own = URL.parse(`http://${headers.host}`);
  if (!own || !isLoopbackHost(own.hostname)) {
    throw new A2AError("PERMISSION_DENIED", "The console answers only as 127.0.0.1 or localhost.");
  }
  if (headers.origin !== own.origin && (headers.origin !== undefined || method !== "GET")) {
    throw new A2AError("PERMISSION_DENIED", "The console answers only its own page.");
  }
  const url = URL.parse(target, own.origin);
  const given = Buffer.from(url?.pathname.slice(0, base.length) ?? "");
  if (url && given.length === base.length && timingSafeEqual(given, Buffer.from(base))) return url;
  throw new A2AError("UNAUTHENTICATED", "Open the link that `legate console` printed. Each run has a new one.");
}
