import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { within } from "../net/deadline.js";
import { createServer } from "../net/node-http.js";
import { A2AError, badConfiguration } from "../protocol/errors.js";
import type { TaskPushNotificationConfig } from "../protocol/types.js";

export interface Webhook {
  config: TaskPushNotificationConfig & { id: string };
  /** The Authorization header that `config` asks for. */
  authorization: string;
  /** The headers of the first request to it, or undefined if none comes in time. */
  called(waitMs: number): Promise<IncomingHttpHeaders | undefined>;
}

/** The only source of webhook URLs in the probe. */
export interface Listener {
  webhook(): Webhook;
  close(): void;
}

export async function openListener(port: number): Promise<Listener> {
  const waiting = new Map<string | undefined, (headers: IncomingHttpHeaders) => void>();
  const server = createServer((request, response) => {
    waiting.get(request.url)?.(request.headers);
    request.resume();
    response.writeHead(waiting.has(request.url) ? 204 : 404).end();
  });
  await once(server.listen(port, "127.0.0.1"), "listening").catch((cause: Error) => {
    throw badConfiguration(`Cannot listen for webhooks: ${cause.message}. Choose a free --webhook-port.`, cause);
  });
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    webhook() {
      const [id, credentials] = [randomUUID(), randomUUID()];
      const path = `/legate-probe/${id}`;
      const first = new Promise<IncomingHttpHeaders>((resolve) => waiting.set(path, resolve));
      return {
        config: { id, url: origin + path, authentication: { scheme: "Bearer", credentials } },
        authorization: `Bearer ${credentials}`,
        called: (waitMs) => within(waitMs, first, () => new A2AError("TIMEOUT", "No call")).catch(() => undefined),
      };
    },
    close: () => server.close().closeAllConnections(),
  };
}
