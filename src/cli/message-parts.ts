import { createReadStream, existsSync, fstatSync } from "node:fs";
import { basename } from "node:path";
import mime from "mime";
import { DEFAULT_CLIENT_LIMITS } from "../client/limits.js";
import { parseJson } from "../net/json.js";
import { badConfiguration } from "../protocol/errors.js";
import type { Part } from "../protocol/types.js";
import { note } from "./output.js";

export interface PartFlags {
  filePart?: string[];
  dataPart?: string[];
  mediaType?: string;
}

const STDIN = "-";
const MAX_INPUT_BYTES = 64 * 1024 * 1024;

/** The words as one text part, then standard input, files and data. With none of those, standard input alone. */
export async function messageParts(words: readonly string[], flags: PartFlags): Promise<Part[]> {
  const { filePart: files = [], dataPart: data = [] } = flags;
  const given = [...words, ...files, ...data];
  const readers = given.filter((source) => source === STDIN).length;
  if (readers > 1) throw badConfiguration('Standard input can be read once, and "-" is given more than once.');
  if (given.length === 0 && process.stdin.isTTY)
    throw badConfiguration("Give the message as an argument, or pipe it in.");
  // It is not read unasked, since a script's own input would be used up, or waited for.
  if (given.length > 0 && readers === 0 && fstatSync(0).isFIFO())
    note('Standard input is not sent. To send it, add "-".');

  const spoken = words.filter((word) => word !== STDIN);
  const parts: Part[] = spoken.length > 0 ? [{ text: spoken.join(" ") }] : [];
  if (given.length === 0 || words.includes(STDIN)) parts.push({ text: await pipedText() });
  for (const source of files) parts.push(await filePart(source, flags.mediaType));
  for (const source of data) parts.push({ data: await dataValue(source) });
  return parts;
}

async function pipedText(): Promise<string> {
  const bytes = await readInput(STDIN);
  if (bytes.length === 0) throw badConfiguration("Standard input is empty, so there is no message to send.");
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw badConfiguration("Standard input is not UTF-8 text. Convert it, or send it as a file with --file-part -");
  }
}

async function filePart(source: string, given: string | undefined): Promise<Part> {
  const url = /^https?:\/\//i.test(source) ? URL.parse(source) : null;
  const mediaType = given ?? mime.getType(url?.pathname ?? source) ?? undefined;
  if (url) return { url: source, mediaType };
  const filename = source === STDIN ? undefined : basename(source);
  return { raw: (await readInput(source)).toString("base64"), filename, mediaType };
}

async function dataValue(source: string): Promise<unknown> {
  const inFile = source === STDIN || existsSync(source);
  const json = inFile ? await readInput(source) : source;
  try {
    return parseJson(json, DEFAULT_CLIENT_LIMITS.nesting);
  } catch (error) {
    const what = inFile ? `--data-part ${source} is not JSON` : "--data-part is neither JSON nor a file";
    throw badConfiguration(`${what}. ${(error as Error).message}`);
  }
}

export async function readInput(source: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of source === STDIN ? process.stdin : createReadStream(source)) {
    size += chunk.length;
    if (size > MAX_INPUT_BYTES) {
      const what = source === STDIN ? "Standard input" : source;
      throw badConfiguration(`${what} is over the limit of 64 MiB. Send its URL with --file-part.`);
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
