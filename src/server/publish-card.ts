import { cardFor } from "../protocol/card/index.js";
import type { AgentCard } from "../protocol/card-types.js";
import type { Version } from "../protocol/dialects/dialect.js";
import type { Hosting } from "./hosted-agent.js";

export async function publishCard(card: AgentCard, version: Version, _hosting: Hosting): Promise<object> {
  return cardFor(card, version);
}
