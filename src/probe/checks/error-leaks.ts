import { randomUUID } from "node:crypto";
import { quote } from "../../protocol/card/fault.js";
import { A2AError } from "../../protocol/errors.js";
import { failedIfAny, notRun, passed, type Verdict } from "../report.js";
import { speaks } from "../requests.js";
import type { Session } from "../session.js";

/** One frame, or the heading, of each runtime's trace. They match in JSON and HTML too. Every repeat is bounded. */
const STACK_FRAME = new RegExp(
  [
    /[\w-]{1,60}\.[cm]?[jt]sx?:\d{1,7}:\d{1,5}/, // JavaScript
    /node:internal\/[\w/]{1,80}:\d{1,7}|<anonymous>\)?:\d{1,7}:\d{1,5}/,
    /Traceback \(most recent call last\)|[\w-]{1,60}\.py(\\?"|&quot;), line \d{1,7}/, // Python
    /\(\w{1,80}\.(java|kt|scala):\d{1,7}\)/, // JVM
    /goroutine \d{1,10} \[running\]|\w{1,60}\.go:\d{1,7} \+0x/, // Go
    /\w{1,60}\.cs:line \d{1,7}/, // .NET
    /\w{1,60}\.rb:\d{1,7}:in |\w{1,60}\.php\(\d{1,7}\)|\w{1,60}\.rs:\d{1,7}:\d{1,5}/, // Ruby, PHP, Rust
  ]
    .map(({ source }) => source)
    .join("|"),
);

export function stackFrameIn(text: string): string | undefined {
  return STACK_FRAME.exec(text)?.[0];
}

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
