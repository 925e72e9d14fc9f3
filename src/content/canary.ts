import { randomBytes } from "node:crypto";
import { createReadStream } from "node:fs";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { badConfiguration } from "../protocol/errors.js";

/** Values that exist nowhere else, so that seeing one shows where planted text went. Plain JSON: keep it. */
export interface Canary {
  /** Your note of where it was planted. */
  label: string;
  token: string;
  /** A name under your domain. A lookup of it in your DNS log shows that someone tried to reach it. */
  hostname?: string;
}

export interface Sighting {
  canary: Canary;
  what: "token" | "hostname";
  /** From 1. */
  line: number;
}

const DOMAIN = /^(?=.{1,220}$)([a-z\d]([a-z\d-]{0,61}[a-z\d])?\.)+[a-z][a-z\d-]{1,62}$/;

/** Longer than any needle, so that one split between two chunks is still seen. */
const OVERLAP = 64;
const MAX_SIGHTINGS = 10_000;

export function createCanary({ label, domain }: { label: string; domain?: string }): Canary {
  const unique = (): string => `c${randomBytes(13).toString("hex")}`;
  if (domain === undefined) return { label, token: unique() };
  const name = domain.toLowerCase().replace(/\.$/, "");
  if (!DOMAIN.test(name)) throw badConfiguration("A canary's domain is a bare DNS name, such as canary.example.com");
  return { label, token: unique(), hostname: `${unique()}.${name}` };
}

/** Looks in text, bytes, or any JSON value such as a message or a task. */
export function findCanaries(traffic: unknown, canaries: readonly Canary[]): Sighting[] {
  const text = traffic instanceof Uint8Array ? Buffer.from(traffic).toString("latin1") : traffic;
  const search = new Search(canaries);
  search.feed(typeof text === "string" ? text : (JSON.stringify(text) ?? ""));
  return search.sightings;
}

/** Reads a log of any size and format, gzipped if its name ends in `.gz`. */
export async function findCanariesInFile(path: string, canaries: readonly Canary[]): Promise<Sighting[]> {
  const file = createReadStream(path);
  // The pipeline destroys its last stream with any error, and the loop then throws it.
  const chunks = path.endsWith(".gz") ? pipeline(file, createGunzip(), () => {}) : file;
  const search = new Search(canaries);
  for await (const chunk of chunks) search.feed((chunk as Buffer).toString("latin1"));
  return search.sightings;
}

/** Letter case is ignored, since resolvers randomise it. Of a host name only the first label counts: logs spell dots in many ways. */
class Search {
  readonly sightings: Sighting[] = [];
  private readonly targets = new Map<string, Omit<Sighting, "line">>();
  private readonly pattern: RegExp;
  private tail = "";
  private line = 1;

  constructor(canaries: readonly Canary[]) {
    for (const canary of canaries) {
      for (const what of ["token", "hostname"] as const) {
        const needle = canary[what]?.split(".", 1)[0];
        for (const spelling of needle ? spellings(needle) : [])
          this.targets.set(spelling.toLowerCase(), { canary, what });
      }
    }
    const needles = [...this.targets.keys()].map(RegExp.escape);
    this.pattern = new RegExp(["\n", ...needles].join("|"), "gi");
  }

  feed(chunk: string): void {
    const text = this.tail + chunk;
    for (const { 0: found, index } of text.matchAll(this.pattern)) {
      if (index + found.length <= this.tail.length) continue;
      const target = this.targets.get(found.toLowerCase());
      if (!target) this.line++;
      else if (this.sightings.length < MAX_SIGHTINGS) this.sightings.push({ ...target, line: this.line });
    }
    this.tail = text.slice(-OVERLAP);
  }
}

/** As it is, and in base64 at each of the three alignments, as it would stand inside a file part. */
function spellings(needle: string): string[] {
  const aligned = [0, 1, 2].map((skip) => needle.slice(skip, skip + 3 * Math.floor((needle.length - skip) / 3)));
  return [needle, ...aligned.map((part) => Buffer.from(part).toString("base64"))];
}
