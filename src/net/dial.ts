import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { connect, isIPv6, type Socket } from "node:net";
import { badConfiguration } from "../protocol/errors.js";
import { literalAddress } from "./address.js";

/** Opens a TCP connection to an IP address, never to a name. It gives up when the signal aborts. */
export type Dialler = (address: string, port: number, signal: AbortSignal) => Promise<Socket>;

export const dialDirectly: Dialler = async (address, port, signal) => {
  const socket = connect({ host: address, port, signal, noDelay: true, keepAlive: true });
  await once(socket, "connect");
  return socket;
};

/** Tunnels with CONNECT. The proxy is told the checked address and not the name, which it might resolve otherwise. */
export function dialThrough(proxy: string): Dialler {
  const url = URL.parse(proxy);
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw badConfiguration("The egress proxy must be an http or https URL, such as http://proxy.example.com:3128");
  }
  const login = Buffer.from(`${decodeURIComponent(url.username)}:${decodeURIComponent(url.password)}`);
  const authorization = url.username ? { "proxy-authorization": `Basic ${login.toString("base64")}` } : {};

  return async (address, port, signal) => {
    const { request } = url.protocol === "https:" ? await import("node:https") : await import("node:http");
    const path = `${isIPv6(address) ? `[${address}]` : address}:${port}`;
    const headers = { host: path, ...authorization };
    // Node would otherwise take the proxy's TLS name from the Host header.
    const servername = literalAddress(url.hostname) ? "" : url.hostname;
    const tunnel = request(url.origin, { method: "CONNECT", path, headers, servername, agent: false, signal }).end();
    const [{ statusCode = 0 }, socket] = (await once(tunnel, "connect")) as [IncomingMessage, Socket];
    if (statusCode >= 200 && statusCode < 300) return socket;
    socket.destroy();
    throw new Error(`the egress proxy refused the tunnel with HTTP ${statusCode}`);
  };
}
