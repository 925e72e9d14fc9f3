import type { AgentCard } from "../protocol/card-types.js";
import type { Budget } from "./budget.js";
import type { Listener } from "./listener.js";
import type { ProbeLimits, ProbeOptions } from "./options.js";
import type { Secrets } from "./secrets.js";

/** The agent under test, and what one run of the probe shares among its interfaces. */
export interface Target {
  readonly url: string;
  readonly card: AgentCard;
  readonly options: ProbeOptions;
  readonly limits: ProbeLimits;
  readonly budget: Budget;
  readonly secrets: Secrets;
  /** On a port that the agent cannot have been told to allow. */
  readonly strangeListener: Listener | undefined;
  /** On `options.webhookPort`. */
  readonly allowedListener: Listener | undefined;
}
