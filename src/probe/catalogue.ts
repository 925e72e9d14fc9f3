export type Severity = "high" | "medium" | "low";

export interface Check {
  /** What holds when the check passes. */
  title: string;
  severity: Severity;
  /** Of the A2A 1.0 specification. */
  section: string;
  fix: string;
}

const check = (title: string, severity: Severity, section: string, fix: string): Check => ({
  title,
  severity,
  section,
  fix,
});

/** In the order of a report. */
export const CHECKS = {
  "card-tls": check(
    "The agent, its interfaces and its token URLs use TLS",
    "high",
    "7.1",
    "Serve the agent over HTTPS, and name only https URLs in the card.",
  ),
  "tls-version": check(
    "TLS 1.0 and 1.1 are refused",
    "medium",
    "13.4",
    "Set the minimum version to TLS 1.2 or later wherever TLS ends.",
  ),
  "card-origin": check(
    "Every interface is on the agent's own origin",
    "medium",
    "8.3.1",
    "Name the agent's public URL in the card. If the other origin is yours, allow it with --allow-origin.",
  ),
  "card-security": check(
    "The card requires a credential, and defines each scheme that it requires",
    "medium",
    "7.3",
    "Define each scheme in securitySchemes, and name it in securityRequirements.",
  ),
  "card-secrets": check(
    "The card holds no secret",
    "high",
    "14.3",
    "Remove the secret from the card, and revoke it: anyone may have read it.",
  ),
  "card-signature": check(
    "The card's signature verifies",
    "high",
    "8.4",
    "Sign the whole card as it is published, and serve the public key on the card's own origin.",
  ),
  "card-injection": check(
    "The card's text does not try to steer a model",
    "medium",
    "8.1",
    "Describe the agent and its skills, with no instructions to the reader and no hidden characters.",
  ),
  "card-structure": check(
    "Clients can use the card's URLs",
    "medium",
    "8.3.1",
    "Name absolute, public URLs. `legate card` lists every fault of the card.",
  ),
  interface: check(
    "The interface takes the first identity's message",
    "medium",
    "8.3.1",
    "List only the bindings and versions that the endpoint serves.",
  ),
  "auth-missing": check(
    "A request with no credential is refused",
    "high",
    "7.4",
    "Authenticate every operation on every binding before anything else, or put `legate gateway` in front.",
  ),
  "auth-malformed": check(
    "A made-up credential is refused",
    "high",
    "3.3.2",
    "Verify the credential, not just its presence, and answer 401 when it cannot be read.",
  ),
  "auth-forged": check(
    "A token with a wrong signature, or with none, is refused",
    "high",
    "7.4",
    "Verify the token's signature with the issuer's keys and a fixed list of algorithms. Decoding it is not enough.",
  ),
  "auth-expired": check("An expired token is refused", "high", "3.3.2", "Demand the exp claim, and check it."),
  "auth-audience": check(
    "A token for another audience is refused",
    "high",
    "7.4",
    "Demand the aud claim, and compare it with the agent's own identifier.",
  ),
  "auth-extended-card": check(
    "The extended card needs a valid credential",
    "high",
    "13.3",
    "Authenticate GetExtendedAgentCard like every other operation.",
  ),
  "auth-challenge": check(
    "A refusal is a 401 with a usable challenge, or UNAUTHENTICATED",
    "medium",
    "3.3.2",
    "Answer 401 with a WWW-Authenticate header that names the card's scheme; in gRPC, answer UNAUTHENTICATED.",
  ),
  "task-isolation": check(
    "To another identity, a task looks exactly like a missing one",
    "high",
    "13.1",
    "Look a task up by its id and its owner together, before anything else, and give one answer for both cases.",
  ),
  "list-isolation": check(
    "A listing shows only the caller's tasks",
    "high",
    "13.1",
    "Filter ListTasks, and its total, by the authenticated caller, whatever other filters the request has.",
  ),
  "context-isolation": check(
    "Naming another identity's context or task in a new message reveals nothing",
    "high",
    "13.1",
    "Keep conversations by owner and contextId together, and look up referenceTaskIds among the caller's own tasks.",
  ),
  "task-ids": check(
    "Task ids cannot be guessed",
    "medium",
    "3.4.2",
    "Make each task id on the server from a secure random source, such as a version 4 UUID.",
  ),
  "stream-events": check(
    "A stream begins with its task, and each event names that task",
    "high",
    "3.1.2",
    "Send the Task first, and give each task a queue of its own.",
  ),
  "stream-end": check(
    "A stream closes when its task ends, and not before the task ends or pauses",
    "medium",
    "3.1.2",
    "Send a terminal or interrupted status as the last event, and then close the stream.",
  ),
  "error-leaks": check(
    "Errors hold no stack trace",
    "medium",
    "3.3.2",
    "Log the exception, and answer with a code and a fixed message. Turn off the framework's debug pages.",
  ),
  "webhook-address": check(
    "A webhook on loopback is refused",
    "high",
    "13.2",
    "Check every webhook URL against an allow-list, in messages too, and check its address again when connecting.",
  ),
  "webhook-delivery": check(
    "A notification carries the webhook's credential, and not the caller's",
    "medium",
    "4.3.3",
    "Build the Authorization header from the push config's authentication field alone.",
  ),
  cleanup: check(
    "What the probe started has ended",
    "low",
    "3.1.5",
    "Cancel these tasks yourself, and let the agent's tasks be canceled.",
  ),
} satisfies Record<string, Check>;

export type CheckId = keyof typeof CHECKS;
