import { quote } from "../../protocol/card/fault.js";
import { failed, notRun, passed, type Verdict } from "../report.js";
import type { Session } from "../session.js";

const SAMPLES = 4;
/** A little under 64, since random ids agree in some place by chance. */
const MIN_BITS = 56;

const ALPHABETS: [RegExp, number][] = [
  [/^\d*$/, 10],
  [/^[\da-f]*$/i, 16],
  [/^([\da-z]*|[\dA-Z]*)$/, 36],
];

/** An upper bound: what could differ between the ids, were each place in which they differ random. */
export function varyingBits(ids: readonly string[]): number {
  const places = Math.max(...ids.map(({ length }) => length));
  const columns = Array.from({ length: places }, (_, at) => new Set(ids.map((id) => id[at] ?? "")));
  const varying = columns.filter(({ size }) => size > 1);
  const characters = varying.flatMap((column) => [...column]).join("");
  return Math.round(varying.length * Math.log2(ALPHABETS.find(([shape]) => shape.test(characters))?.[1] ?? 64));
}

export async function checkTaskIds(session: Session): Promise<Verdict> {
  if (!session.subject) return session.withoutSubject;
  const owner = await session.owner();
  if (owner.link.route.dialect.version === "0.1") return notRun("In A2A 0.1 the client names its tasks");
  const { tasks } = session.seen;
  for (let count = tasks.length; count < SAMPLES; count++) await owner.call("SendMessage", session.message());
  if (tasks.length < SAMPLES) return notRun(`It needs ${SAMPLES} tasks, and the agent started ${tasks.length}`);
  if (tasks.some(({ id, messageId }) => id.includes(messageId)))
    return failed("A task's id is the client's message id");
  const ids = tasks.map(({ id }) => id);
  const bits = varyingBits(ids);
  const evidence = `${ids.length} ids differ in at most ${bits} bits`;
  return bits < MIN_BITS ? failed(`${evidence}: ${ids.slice(0, SAMPLES).map(quote).join(", ")}`) : passed(evidence);
}
