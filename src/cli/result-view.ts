import { mkdir, writeFile } from "node:fs/promises";
import { join, parse } from "node:path";
import { Option } from "commander";
import { TextReader } from "../client/text-reader.js";
import { Channels } from "../content/channels.js";
import type { PeerFile } from "../content/peer-file.js";
import { safeLine } from "../protocol/terminal-text.js";
import type { Part, StreamResponse } from "../protocol/types.js";
import { endLine, note, printJson, write } from "./output.js";

/** Prints a task's text as it grows, over any number of turns, and nothing twice. */
export class TextView {
  readonly #reader = new TextReader();
  /** Half of a line end or of a surrogate pair, which is not safe or not valid without its other half. */
  #held = "";

  show(event: StreamResponse): void {
    const text = this.#held + this.#reader.read(event);
    this.#held = /[\r\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
    write(text.slice(0, text.length - this.#held.length));
  }

  end(): void {
    write(this.#held);
    this.#held = "";
    endLine();
  }
}

/** Data is a result, as JSON. A file's bytes never go to the terminal, and its URL is never fetched. */
export function showDataAndFiles(parts: readonly Part[], saving: boolean): void {
  const { values, files } = new Channels(parts);
  for (const value of values) printJson(value);
  for (const { name, mediaType, url } of files) {
    if (url) note(safeLine(`File: ${name} (${mediaType}) at ${url}`));
    else if (!saving) note(safeLine(`File: ${name} (${mediaType}). To keep it, add --save-fileparts FOLDER.`));
  }
}

export function saveOption(): Option {
  return new Option("--save-fileparts <folder>", "write the result's inline files there");
}

export async function saveFiles(parts: readonly Part[], folder: string): Promise<void> {
  const counts = new Map<string, number>();
  for (const file of new Channels(parts).files) {
    if (file.url) continue;
    await mkdir(folder, { recursive: true });
    note(`Saved ${await saveAsNew(file, folder, counts)}`);
  }
}

/** Never replaces a file: a name that is taken gets a number. `counts` holds the next number to try for each name. */
async function saveAsNew(file: PeerFile, folder: string, counts: Map<string, number>): Promise<string> {
  const bytes = await file.bytes({ maxBytes: Number.POSITIVE_INFINITY });
  // At 4 bytes a character, this fits in the 255 bytes that a file name may have.
  const { name, ext } = parse(
    [...file.name]
      .slice(-60)
      .join("")
      .replace(/^[. -]+/, ""),
  );
  for (let count = counts.get(name + ext) ?? 1; ; count++) {
    const path = join(folder, count === 1 ? name + ext : `${name}-${count}${ext}`);
    try {
      await writeFile(path, bytes, { flag: "wx", mode: 0o600 });
      counts.set(name + ext, count + 1);
      return path;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
  }
}
