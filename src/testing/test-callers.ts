import { randomUUID } from "node:crypto";
import { authOf } from "../identity/auth.js";
import type { Auth, Caller } from "../identity/contract.js";
import { Refusal } from "../identity/verifier.js";

export const TEST_CALLER_HEADER = "x-test-caller";

/** By default a test caller has every scope that the agent uses. */
export type TestCaller = Pick<Caller, "subject"> & Partial<Omit<Caller, "schemes">>;

/** A scheme that knows the callers which one test has named, and nobody else. */
export class TestCallers {
  readonly #named = new Map<string, TestCaller>();

  readonly auth: Auth = authOf({
    name: "test",
    open: ({ name, scopes }) => ({
      declaration: { apiKeySecurityScheme: { location: "header", name: TEST_CALLER_HEADER } },
      issuers: new Map(),
      verify: (request) => {
        const key = request.header(TEST_CALLER_HEADER);
        if (key === undefined) return undefined;
        const given = this.#named.get(key);
        if (!given) return new Refusal("unknown", "No test caller has this key");
        return { issuer: "legate:test", name: given.subject, scopes, claims: {}, ...given, schemes: [name] };
      },
    }),
  });

  /** Gives the value of TEST_CALLER_HEADER that stands for `caller`. */
  name(caller: TestCaller): string {
    const key = randomUUID();
    this.#named.set(key, caller);
    return key;
  }
}
