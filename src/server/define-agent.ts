import type { Channels } from "../content/channels.js";
import type { GrantRules } from "../delegation/grant-verifier.js";
import type { Skill } from "../engine/skill.js";
import type { Auth, Caller } from "../identity/contract.js";
import type { OutboundGuard } from "../net/guard.js";
import type { AgentCard, AgentExtension } from "../protocol/card-types.js";
import type { OperationName } from "../protocol/operations.js";
import type { Message } from "../protocol/types.js";
import type { StoreProvider } from "../store/contract.js";
import { checkDefinition } from "./check-settings.js";
import type { PagesOptions } from "./pages/options.js";
import type { PushOptions } from "./push.js";
import type { StandIn } from "./stand-in.js";

export interface PolicyQuestion {
  caller: Caller;
  operation: OperationName;
  /** The validated request, in the shape of A2A 1.0. */
  request: unknown;
  /** For a message, the skill that would run. */
  skill?: string;
}

export interface Agent {
  name: string;
  description: string;
  /** The name that its tasks are stored under. The default is `name`, so set this before you rename an agent. */
  id?: string;
  version?: string;
  provider?: AgentCard["provider"];
  documentationUrl?: string;
  iconUrl?: string;

  auth: Auth;
  /** The default is SQLite in the data folder. */
  store?: StoreProvider;
  skills: Record<string, Skill>;
  /** Picks the skill for a new task whose message names none. */
  route?(request: {
    input: Channels;
    message: Message;
    caller: Caller;
  }): string | undefined | Promise<string | undefined>;
  /** For skills that name none. The default of both is `text/plain`. */
  inputModes?: string[];
  outputModes?: string[];
  extensions?: AgentExtension[];
  /** Changes the extended card for one caller. Undefined means that there is none. */
  extendedCard?(card: AgentCard, caller: Caller): AgentCard | undefined | Promise<AgentCard | undefined>;

  /** Callers of one issuer and tenant for whom this gives the same string share their tasks. */
  owner?(caller: Caller): string | undefined;
  /** The scopes for all reading or writing operations, or for one operation. */
  scopes?: Partial<Record<"read" | "write" | OperationName, string[]>>;
  /** Asked after the scopes are checked. Anything but `true` refuses the request. */
  policy?(question: PolicyQuestion): boolean | Promise<boolean>;
  /** How long after a task ends a repeated message still gives that task. The default is an hour. */
  deduplicateMs?: number | false;
  /** Ended tasks are deleted this long after their end. By default nothing is deleted. */
  retentionMs?: number;
  /** Whose approvals count. */
  grants?: GrantRules;
  /** Web pages on which people approve actions and connect accounts. */
  pages?: PagesOptions;
  push?: PushOptions;
  /** Where the URLs of file parts may be fetched from. The default is any public host, over HTTPS. */
  fileGuard?: OutboundGuard;
  /** Set by `gatewayAgent`. */
  standIn?: StandIn;

  /** False serves A2A 1.0 alone. */
  olderVersions?: boolean;
  /** Where it is served, beneath the server's URL. */
  path?: string;
  /** Agents at one path are told apart by the request's `tenant` field. They must share one `auth`. */
  tenant?: string;
}

/** Checks a definition, which makes both the agent's card and its enforcement. */
export function defineAgent(definition: Agent): Agent {
  checkDefinition(definition);
  return definition;
}
