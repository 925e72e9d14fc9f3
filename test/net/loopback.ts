import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";

/** Listens on loopback until the test ends. */
export async function listening<Kind extends Server>(server: Kind, port = 0) {
  await once(server.listen(port, "127.0.0.1"), "listening");
  const close = async () => {
    server.closeAllConnections();
    if (server.listening) await once(server.close(), "close");
  };
  onTestFinished(close);
  const { port: bound } = server.address() as AddressInfo;
  return { server, port: bound, origin: `http://127.0.0.1:${bound}`, close };
}

export function startHttp(listener?: RequestListener, port = 0) {
  return listening(createServer(listener), port);
}
