import { connect } from "a2a-legate/client";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { joinText, partsAfter } from "../../src/client/text-runs.js";
import { TaskReducer } from "../../src/protocol/reducer.js";
import { chunk, status, task } from "./misbehaving-agent.js";
import { collect } from "./support.js";

const url = "https://agent.invalid/";
const card = {
  name: "Recorded",
  description: "Plays bytes back",
  version: "1",
  supportedInterfaces: [{ url, protocolBinding: "HTTP+JSON", protocolVersion: "1.0" }],
  capabilities: { streaming: true },
  defaultInputModes: ["text/plain"],
  defaultOutputModes: ["text/plain"],
  skills: [],
};

/** A peer with no socket. Its stream is `pieces`, each read on its own, and a poll gives `final`. */
async function playing() {
  let now = { pieces: [] as Buffer[], final: {}, breaks: false };
  const controller = { abort() {}, pause() {}, resume() {} };
  const dispatcher: any = {
    async dispatch({ path }, handler) {
      const { pieces, final, breaks } = now;
      const streams = path === "/message:stream";
      handler.onRequestStart(controller);
      handler.onResponseStart(controller, path.endsWith(":subscribe") ? 501 : 200, {
        "content-type": streams ? "text/event-stream" : "application/json",
      });
      for (const piece of streams ? pieces : [Buffer.from(JSON.stringify(final))]) {
        handler.onResponseData(controller, piece);
        await new Promise(setImmediate);
      }
      if (streams && breaks) handler.onResponseError(controller, new Error("reset"));
      else handler.onResponseEnd(controller);
    },
  };
  const peer = await connect(url, { card, dispatcher });
  return (pieces: Buffer[], final: object, breaks = false) => {
    now = { pieces, final, breaks };
    return peer.send("x");
  };
}

const texts = fc.array(
  fc.string({ unit: fc.constantFrom("a", "é", "変", "😀", "\n", "\r", '"', "\u2028"), minLength: 1, maxLength: 3 }),
  { minLength: 1, maxLength: 3 },
);
const styles = fc.record({ eol: fc.constantFrom("\n", "\r\n", "\r"), spread: fc.boolean(), bom: fc.boolean() });

/** With `spread`, each event takes several data lines, and has a comment and an event line. */
function recording(chunks: string[], { eol, spread, bom }: { eol: string; spread: boolean; bom: boolean }) {
  const events = [
    { task: task("WORKING") },
    ...chunks.map((text, index) => chunk(text, index > 0)),
    status("COMPLETED"),
  ];
  const frames = events.map((event) => {
    const json = JSON.stringify(event);
    const lines = spread ? [": note", "event: message", "data:{", `data: ${json.slice(1)}`] : [`data: ${json}`];
    return lines.join(eol) + eol + eol;
  });
  const stored = new TaskReducer(task("WORKING") as any);
  for (const event of events.slice(1)) stored.apply(event as any, true);
  const opening = (bom ? "\ufeff" : "") + frames[0];
  return {
    events,
    bytes: Buffer.from(opening + frames.slice(1).join("")),
    firstEnd: Buffer.byteLength(opening),
    final: stored.task,
  };
}

test("a stream gives the same events wherever its bytes are divided", async () => {
  const play = await playing();
  const property = fc.property(texts, styles, async (chunks, style) => {
    const { bytes, events } = recording(chunks, style);
    const everyByte = [...bytes].map((byte) => Buffer.of(byte));
    expect(await collect(play(everyByte, {}).events())).toEqual(events);
    for (let at = 1; at < bytes.length; at++) {
      expect(await collect(play([bytes.subarray(0, at), bytes.subarray(at)], {}).events())).toEqual(events);
    }
  });
  await fc.assert(property, { numRuns: 6 });
});

test("a stream that is cut at any byte gives all of its text once, or an error if no task was named", async () => {
  const play = await playing();
  const property = fc.property(texts, styles, fc.boolean(), async (chunks, style, breaks) => {
    const { bytes, final, firstEnd } = recording(chunks, style);
    // The CR of a last CRLF already ends the event.
    const named = firstEnd - (style.eol.length - 1);
    for (let at = 0; at <= bytes.length; at++) {
      const run = play([bytes.subarray(0, at)], final, breaks);
      const read = await collect(run.text()).then(
        (pieces) => pieces.join(""),
        ({ code }) => code,
      );
      expect(read).toBe(at < named ? "CONNECTION_FAILED" : chunks.join(""));
      if (at >= named) expect((await run).text).toBe(chunks.join(""));
    }
  });
  await fc.assert(property, { numRuns: 6 });
});

const parts = fc.array(
  fc.oneof(
    fc.record({ text: fc.string({ unit: fc.constantFrom("a", "b"), maxLength: 3 }) }),
    fc.nat(1).map((data) => ({ data })),
  ),
  { maxLength: 5 },
);
const spelled = (list: any[]) => list.map((part) => part.text ?? `[${part.data}]`).join("");

test("what follows the parts that were seen is found exactly when they are a prefix, however text is cut", async () => {
  const property = fc.property(parts, parts, parts, fc.boolean(), (seen, more, other, continued) => {
    const whole = continued ? [...seen, ...more] : other;
    const current = joinText(whole).map((run) => (typeof run === "string" ? { text: run } : run));
    for (const form of [whole, current]) {
      const rest = partsAfter(seen, form);
      const expected = spelled(whole).startsWith(spelled(seen))
        ? spelled(whole).slice(spelled(seen).length)
        : undefined;
      expect(rest && spelled(rest)).toBe(expected);
    }
  });
  await fc.assert(property, { numRuns: 2000 });
});
