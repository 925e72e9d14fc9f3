import { X509Certificate } from "node:crypto";
import type { Socket } from "node:net";
import type { DetailedPeerCertificate, TLSSocket } from "node:tls";

const MAX_CHAIN = 10;

const chains = new WeakMap<Socket, readonly X509Certificate[]>();

/** What the client sent in the TLS handshake, leaf first. A connection always gives the same list. */
export function peerCertificates(socket: Socket | undefined): readonly X509Certificate[] {
  if (!socket || !("encrypted" in socket)) return [];
  const known = chains.get(socket);
  if (known) return known;
  const chain: X509Certificate[] = [];
  let link: DetailedPeerCertificate | undefined = (socket as TLSSocket).getPeerCertificate(true);
  while (link?.raw && chain.length < MAX_CHAIN) {
    chain.push(new X509Certificate(link.raw));
    link = link.issuerCertificate === link ? undefined : link.issuerCertificate;
  }
  chains.set(socket, chain);
  return chain;
}
