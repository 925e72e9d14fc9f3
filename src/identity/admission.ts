import { frozen } from "./claims.js";
import type { Caller } from "./contract.js";
import { Refusal, TASK_SCOPES } from "./verifier.js";

/** What the operator says of a caller whose credential has no claims of its own. */
export interface Admission {
  /** `tasks:read` and `tasks:write` by default. */
  scopes?: readonly string[];
  tenant?: string;
}

/** Undefined refuses the caller. */
export type Verdict<Given = Admission> = Given | undefined | Promise<Given | undefined>;

export const NOT_ADMITTED = new Refusal("not_admitted", "The credential is genuine, but this agent does not admit it");

export function admittedCaller(
  { scopes = TASK_SCOPES, tenant }: Admission,
  known: Pick<Caller, "issuer" | "subject" | "schemes" | "expiresAt"> & Partial<Pick<Caller, "claims">>,
): Caller {
  return frozen({ claims: {}, ...known, ...(tenant && { tenant }), name: known.subject, scopes: [...scopes] });
}
