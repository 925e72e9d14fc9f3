import { randomUUID } from "node:crypto";
import { stackFrameIn } from "../../content/stack-frames.js";
import { quote } from "../../protocol/card/fault.js";
import { A2AError } from "../../protocol/errors.js";
import { failedIfAny, notRun, passed, type Verdict } from "../report.js";
import { speaks } from "../requests.js";
import type { Session } from "../session.js";

/** JSON that is cut short, and JSON whose message is a number. */
const MANGLES: ((body: string) => string)[] = [
  (body) => body.slice(0, -1),
  (body) => JSON.stringify(JSON.parse(body), (key, value) => (key === "message" ? 7 : value)),
];

/** Provokes a few errors, and then reads every error that the interface has given. */
export async function checkErrorLeaks(session: Session): Promise<Verdict> {
  const cutShort = await provoke(session).catch((error) => (error instanceof A2AError ? error : Promise.reject(error)));
  const { errors } = session.seen;
  const leaks = errors.flatMap(({ source, text }) => {
    const frame = stackFrameIn(text);
    return frame ? [`A stack trace is in ${source}: ${quote(frame)}`] : [];
  });
  if (cutShort && leaks.length === 0) throw cutShort;
  // Without a valid credential, the errors come from no deeper than authentication.
  const clean = errors.length > 0 ? passed(`Errors read: ${errors.length}`) : notRun("No request got an error");
  return failedIfAny([...new Set(leaks)], session.subject ? clean : session.withoutSubject);
}

async function provoke(session: Session): Promise<undefined> {
  const owner = await session.owner();
  await owner.call("GetTask", { id: randomUUID() });
  if (speaks(owner, "ListTasks")) await owner.call("ListTasks", { pageSize: 1, pageToken: "not a page token" });
  try {
    for (const mangle of session.binding === "GRPC" ? [] : MANGLES) {
      owner.tap.mangle = mangle;
      await owner.call("SendMessage", session.message());
    }
  } finally {
    owner.tap.mangle = undefined;
  }
}
