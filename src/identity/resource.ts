/** An agent's name in OAuth (RFC 8707, RFC 9728): its base URL, with no slash at the end. It may be given its card's. */
export function resourceOf(agentUrl: string): string {
  const { origin, pathname } = new URL(agentUrl);
  return origin + pathname.replace(/\/(\.well-known\/agent(-card)?\.json)?$/, "");
}
