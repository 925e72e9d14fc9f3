import { randomUUID } from "node:crypto";
import { isHttpScheme, takesToken } from "../../client/credentials/credential.js";
import { quote } from "../../protocol/card/fault.js";
import type { AgentCard } from "../../protocol/card-types.js";
import { A2AError, type ErrorCode } from "../../protocol/errors.js";
import { type Answer, describeAnswer } from "../answer.js";
import { BAD_KINDS, type BadKind, badCredentials } from "../bad-credentials.js";
import type { Caller } from "../caller.js";
import { failed, failedIfAny, notRun, passed, type Verdict } from "../report.js";
import { type Request, speaks, taskRequests } from "../requests.js";
import type { Session } from "../session.js";

/** A route that is not there runs nothing, whoever asks. */
const NOT_OFFERED: readonly ErrorCode[] = ["METHOD_NOT_FOUND", "PUSH_NOTIFICATION_NOT_SUPPORTED"];

/** With no credential, every operation. With a bad one, a write, a stream and a read. */
export async function checkRefused(session: Session, kind: BadKind): Promise<Verdict> {
  const { streaming } = session.target.card.capabilities;
  const verdict = await expectRefusals(session, [kind], (caller) => {
    const requests: Request[] = [["SendMessage", () => session.message()]];
    if (streaming) requests.push(["SendStreamingMessage", () => session.message()]);
    if (kind !== "missing") return [...requests, ["GetTask", (id) => ({ id })]];
    if (speaks(caller, "ListTasks")) requests.push(["ListTasks", () => ({ pageSize: 1 })]);
    return [...requests, ...taskRequests(session, caller).filter(([operation]) => !operation.startsWith("Send"))];
  });
  return verdict ?? notRun(BAD_KINDS[kind]);
}

export async function checkExtendedCard(session: Session): Promise<Verdict> {
  const offered = session.target.card.capabilities.extendedAgentCard;
  if (!offered || !speaks(await session.owner(), "GetExtendedAgentCard")) return notRun("No extended card is offered");
  const kinds = Object.keys(BAD_KINDS) as BadKind[];
  return (await expectRefusals(session, kinds, () => [["GetExtendedAgentCard", () => ({})]])) as Verdict;
}

/** Undefined if there is no credential of these kinds to try. */
async function expectRefusals(
  session: Session,
  kinds: BadKind[],
  requestsOf: (caller: Caller) => Request[],
): Promise<Verdict | undefined> {
  const credentials = (await Promise.all(kinds.map((kind) => badCredentials(session, kind)))).flat();
  if (credentials.length === 0) return undefined;
  const taskId = session.subject?.task.id ?? randomUUID();
  const faults: string[] = [];
  const before = session.refusals.length;
  try {
    for (const [name, presenter] of credentials) {
      const caller = await session.open(presenter);
      for (const [operation, build] of requestsOf(caller)) {
        const answer = await caller.attempt(operation, build(taskId));
        const what = `${operation} with ${name}`;
        const { code } = answer.error ?? {};
        if (code === "UNAUTHENTICATED" || code === "PERMISSION_DENIED") session.refusals.push({ what, answer });
        else if (!code || !NOT_OFFERED.includes(code)) faults.push(`${what} got ${describeAnswer(answer)}`);
      }
    }
  } catch (error) {
    if (faults.length > 0) return failed(...faults);
    if (!isShutOutByTls(session, error)) throw error;
    return notRun("With no client certificate the connection failed, so no request could be judged");
  }
  const refused = session.refusals.length - before;
  return failedIfAny(faults, refused > 0 ? passed(`Requests refused: ${refused}`) : notRun("No such route answered"));
}

function isShutOutByTls(session: Session, error: unknown): boolean {
  const { certificate } = session.presenterOf(session.target.options.auth);
  return error instanceof A2AError && error.code === "CONNECTION_FAILED" && !!certificate && !!session.subject;
}

export function checkChallenges({ refusals, target }: Session): Verdict {
  if (refusals.length === 0) return notRun("The agent refused no request, so there was no challenge to judge");
  const faults = new Map<string, string>();
  for (const { what, answer } of refusals) {
    const fault = challengeFault(answer, target.card);
    if (fault && !faults.has(fault)) faults.set(fault, `${what} got ${fault}`);
  }
  return failedIfAny([...faults.values()], passed(`Refusals judged: ${refusals.length}`));
}

/** RFC 9110 11.6.1, and RFC 6750 3. API keys and certificates have no registered challenge, so none is demanded. */
function challengeFault({ error, reply }: Answer, card: AgentCard): string | undefined {
  if (!reply) return error?.code === "UNAUTHENTICATED" ? undefined : `${error?.code}, not UNAUTHENTICATED`;
  if (reply.status !== 401) return `HTTP ${reply.status}, not 401`;
  const schemes = Object.values(card.securitySchemes ?? {});
  const expected = [
    ...(schemes.some(takesToken) ? ["Bearer", "DPoP"] : []),
    ...["Basic", "Digest", "DPoP"].filter((name) => schemes.some((it) => isHttpScheme(it, name.toLowerCase()))),
  ];
  const header = [reply.headers["www-authenticate"] ?? []].flat().join(", ");
  if (header === "") return expected.length > 0 || schemes.length === 0 ? "a 401 with no WWW-Authenticate" : undefined;
  const unquoted = header.replace(/"(?:[^"\\]|\\.)*"/g, '""');
  const usable = RegExp(`(^|,)\\s*(${expected.join("|") || "[\\w-]+"})(\\s|,|$)`, "i").test(unquoted);
  return usable ? undefined : `the challenge ${quote(header)}, which names none of the card's schemes`;
}
