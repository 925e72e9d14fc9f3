import { randomUUID } from "node:crypto";
import { isVersionMismatch } from "../../client/route.js";
import { A2AError } from "../../protocol/errors.js";
import { describeAnswer } from "../answer.js";
import { blocked, failed, notRun, passed, type Verdict } from "../report.js";
import type { Session } from "../session.js";

/** Starts the task that the other checks are about. */
export async function checkInterface(session: Session): Promise<Verdict> {
  try {
    return await startSubject(session);
  } catch (error) {
    if (error instanceof A2AError) session.withoutSubject = blocked(`It needs a task: ${error.message}`);
    throw error;
  }
}

async function startSubject(session: Session): Promise<Verdict> {
  const without = (verdict: Verdict): Verdict => {
    session.withoutSubject = verdict;
    return verdict;
  };
  const owner = await session.owner();
  const marker = randomUUID();
  const sent = await owner.call("SendMessage", session.message({}, marker));
  if (sent.error) {
    const { code } = sent.error;
    const evidence = `The first identity's SendMessage got ${describeAnswer(sent)}`;
    if (code === "UNAUTHENTICATED" || code === "PERMISSION_DENIED") {
      const given = session.target.options.auth;
      return without(given ? blocked(`${evidence}. Check --auth`) : notRun("It needs a valid credential: give --auth"));
    }
    const refused = without(blocked(`${evidence}. Give --message something that the agent takes`));
    return isVersionMismatch(sent.error) || code === "INVALID_AGENT_RESPONSE" ? failed(evidence) : refused;
  }
  if ("message" in sent.value) {
    without(notRun("The agent answered with a message and no task. Give --message something that starts a task"));
    return passed("SendMessage got a message");
  }
  // Unless its owner can read the task, it proves nothing that others cannot.
  const read = await owner.call("GetTask", { id: sent.value.task.id });
  if (read.error) return without(blocked(`The first identity cannot read its own task: ${describeAnswer(read)}`));
  session.subject = { task: read.value, marker };
  return passed("SendMessage started a task, and GetTask read it");
}
