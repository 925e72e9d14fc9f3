import { once } from "node:events";
import { isIP } from "node:net";
import { connect } from "node:tls";
import { blocked, failed, notRun, passed, type Verdict } from "../report.js";

/** How servers turn down a version: with an alert, or by hanging up. */
const REFUSED = /ALERT_|ECONNRESET|UNSUPPORTED_PROTOCOL/;

/** One handshake with the card's host that offers only the old versions. Nothing is sent over it. */
export async function tlsVersion(home: URL, timeoutMs: number): Promise<Verdict> {
  if (home.protocol !== "https:") return notRun("The agent was not reached over TLS");
  const host = home.hostname.replace(/^\[|\]$/g, "");
  const socket = connect({
    host,
    port: Number(home.port || 443),
    servername: isIP(host) ? undefined : host,
    minVersion: "TLSv1",
    maxVersion: "TLSv1.1",
    ciphers: "DEFAULT@SECLEVEL=0",
    // The certificate was checked when the card was fetched.
    rejectUnauthorized: false,
  });
  try {
    await once(socket, "secureConnect", { signal: AbortSignal.timeout(timeoutMs) });
    return failed(`A handshake in ${socket.getProtocol()} succeeded`);
  } catch (error) {
    const { code = "" } = error as NodeJS.ErrnoException;
    return REFUSED.test(code) ? passed(`The handshake was refused (${code})`) : blocked(`No handshake: ${code}`);
  } finally {
    socket.destroy();
  }
}
