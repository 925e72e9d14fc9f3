import type { AgentCard } from "../protocol/card-types.js";
import { A2AError } from "../protocol/errors.js";
import type { Exchange } from "./exchange.js";

const NONE: readonly string[] = [];

/** The card's extensions that the caller asked for. Unknown ones are ignored (specification 4.6.3). */
export function activateExtensions(card: AgentCard, exchange: Exchange): readonly string[] {
  const declared = card.capabilities.extensions ?? [];
  const header = exchange.header("a2a-extensions");
  const asked = header ? header.split(",").map((uri) => uri.trim()) : NONE;
  const missing = declared.find(({ uri, required }) => required && !asked.includes(uri))?.uri;
  if (missing) {
    const message = `This agent requires the extension ${missing}. Name it in the A2A-Extensions header.`;
    throw new A2AError("EXTENSION_SUPPORT_REQUIRED", message, { metadata: { extension: missing } });
  }
  return header ? declared.map(({ uri }) => uri).filter((uri) => asked.includes(uri)) : NONE;
}
