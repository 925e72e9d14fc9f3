import { cut, MAX_TEXT } from "../protocol/excerpt.js";
import { stateName } from "../protocol/states.js";
import type { Part, StreamResponse, TaskStatus } from "../protocol/types.js";
import type { OwnedTask, StoredEvent, TaskStore } from "../store/contract.js";
import type { TimelineItem } from "./page/shapes.js";

/** A long log is shown by its start and its end. */
const READ_BYTES = 2 * 1024 * 1024;
const FIRST_ITEMS = 200;
const LAST_EVENTS = 20;

export async function timelineOf(tasks: TaskStore, { owner, row }: OwnedTask): Promise<TimelineItem[]> {
  const timeline = new Timeline();
  let seen = 0;
  for (const event of await tasks.events(owner, row.key, 0, READ_BYTES)) {
    if (timeline.items.length >= FIRST_ITEMS) break;
    timeline.add(event);
    seen = event.seq;
  }
  if (seen >= row.seq) return timeline.items;
  const resume = Math.max(seen, row.seq - LAST_EVENTS);
  if (resume > seen)
    timeline.items.push({ kind: "gap", seq: seen + 1, title: `${resume - seen} more events`, text: "" });
  for (const event of await tasks.events(owner, row.key, resume, READ_BYTES)) timeline.add(event);
  return timeline.items;
}

/** Chunks that follow one another in an artifact become one item. */
class Timeline {
  readonly items: TimelineItem[] = [];
  readonly #artifacts = new Map<string, TimelineItem>();

  add({ seq, json, input, kind }: StoredEvent): void {
    const event: StreamResponse = JSON.parse(json);
    if (input) this.#message(seq, JSON.parse(input).parts);
    if ("task" in event) {
      for (const { parts } of event.task.history ?? []) this.#message(seq, parts);
      this.#status(seq, event.task.status);
    } else if ("statusUpdate" in event) this.#status(seq, event.statusUpdate.status);
    else if ("artifactUpdate" in event) {
      const { artifact, append } = event.artifactUpdate;
      const earlier = this.#artifacts.get(artifact.artifactId);
      let item = append && earlier === this.items.at(-1) ? earlier : undefined;
      if (!item) {
        item = { kind: "artifact", seq, title: artifact.name ?? earlier?.title ?? "", text: "", chunks: 0 };
        this.items.push(item);
        this.#artifacts.set(artifact.artifactId, item);
      }
      item.chunks = (item.chunks ?? 0) + 1;
      if (item.text.length > MAX_TEXT) return;
      const added = textOf(artifact.parts);
      item.text = cut(item.text && added && kind !== "text" ? `${item.text}\n${added}` : item.text + added);
    }
  }

  #message(seq: number, parts: Part[]): void {
    this.items.push({ kind: "message", seq, title: "", text: cut(textOf(parts)) });
  }

  #status(seq: number, { state, message, timestamp }: TaskStatus): void {
    const text = cut(textOf(message?.parts ?? []));
    this.items.push({ kind: "status", seq, title: stateName(state), text, time: timestamp });
  }
}

function textOf(parts: readonly Part[]): string {
  const show = (part: Part): string => {
    if ("text" in part) return part.text;
    if ("data" in part) return JSON.stringify(part.data, null, 2);
    // A URL's query can be a credential.
    const place = "url" in part ? part.url.replace(/[?#].*/s, "") : `${Buffer.byteLength(part.raw, "base64")} bytes`;
    return `[file ${[part.filename, part.mediaType, place].filter(Boolean).join(", ")}]`;
  };
  return parts.map(show).join("\n");
}
