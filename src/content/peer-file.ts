import { randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { OutboundGuard } from "../net/guard.js";
import { describeUrl, type HttpResponse } from "../net/http.js";
import { A2AError } from "../protocol/errors.js";
import { acceptsMediaType, mediaTypeOf } from "../protocol/parts.js";
import type { RawPart, UrlPart } from "../protocol/types.js";

export interface ReadOptions {
  /** 16 MiB by default. */
  maxBytes?: number;
  /** Media types or ranges such as `image/*`. By default, the type that the part declares. */
  accept?: readonly string[];
  /** For a URL, redirects included. 30 seconds by default. */
  timeoutMs?: number;
  signal?: AbortSignal;
  /** In place of the guard that the server or client was given. */
  guard?: OutboundGuard;
}

const DEFAULT_MAX_BYTES = 16 * 1024 * 1024;
const DEFAULT_TIMEOUT_MS = 30_000;
const MAX_REDIRECTS = 3;
const UNKNOWN_TYPE = "application/octet-stream";

let publicHosts: OutboundGuard | undefined;

/** A file that another party sent, inline or by URL. */
export class PeerFile {
  readonly #part: RawPart | UrlPart;
  readonly #guard: OutboundGuard | undefined;

  constructor(part: RawPart | UrlPart, { guard }: { guard?: OutboundGuard | undefined } = {}) {
    this.#part = part;
    this.#guard = guard;
  }

  /** The sender's name for it, cut down to one harmless path segment. It is a label: `save` does not use it. */
  get name(): string {
    const last = (this.#part.filename ?? "").split(/[/\\]/).at(-1) ?? "";
    const plain = last.slice(-200).replace(/[^\p{L}\p{M}\p{N} ._-]/gu, "_");
    return plain.replace(/^[. -]+|[. ]+$/g, "") || "file";
  }

  /** What the sender says it is. The bytes are not inspected. */
  get mediaType(): string {
    return mediaTypeOf(this.#part);
  }

  get url(): string | undefined {
    return "url" in this.#part ? this.#part.url : undefined;
  }

  /** Throws TOO_LARGE, CONTENT_TYPE_NOT_SUPPORTED, and for a URL also URL_BLOCKED, CONNECTION_FAILED and TIMEOUT. */
  async bytes(options: ReadOptions = {}): Promise<Buffer> {
    const { maxBytes = DEFAULT_MAX_BYTES, accept } = options;
    const part = this.#part;
    // A URL that declares no type is judged by its server's answer.
    if (accept && (part.mediaType || "raw" in part)) assertType(accept, this.mediaType);
    if ("raw" in part) {
      if (Buffer.byteLength(part.raw, "base64") <= maxBytes) return Buffer.from(part.raw, "base64");
      throw new A2AError("TOO_LARGE", `The file is larger than the limit of ${maxBytes} bytes, which is maxBytes`);
    }
    const { headers, body } = await this.download(part.url, { ...options, maxBytes });
    const served = mediaTypeOf({ url: part.url, mediaType: headers["content-type"]?.toString() });
    const declared = this.mediaType === UNKNOWN_TYPE ? "*/*" : this.mediaType;
    assertType(accept ?? [declared], served === UNKNOWN_TYPE ? this.mediaType : served);
    return body;
  }

  /** The bytes as UTF-8. */
  async text(options?: ReadOptions): Promise<string> {
    return new TextDecoder().decode(await this.bytes(options));
  }

  /** Writes a new file with a random name in `directory`, for its owner alone, and gives its path. */
  async save(directory: string, options?: ReadOptions): Promise<string> {
    const path = join(directory, randomUUID());
    await writeFile(path, await this.bytes(options), { flag: "wx", mode: 0o600 });
    return path;
  }

  /** Each hop goes through the guard, and none carries a credential. */
  private async download(url: string, options: ReadOptions): Promise<HttpResponse> {
    publicHosts ??= new OutboundGuard();
    const { guard = this.#guard ?? publicHosts, timeoutMs = DEFAULT_TIMEOUT_MS, maxBytes, signal } = options;
    const deadline = Date.now() + timeoutMs;
    let target = url;
    for (let hop = 0; ; hop++) {
      const response = await guard.request(target, { maxBytes, signal, timeoutMs: Math.max(deadline - Date.now(), 1) });
      const { status, headers } = response;
      if (status === 200) return response;
      const location = status >= 300 && status < 400 ? headers.location?.toString() : undefined;
      if (!location || hop === MAX_REDIRECTS || !URL.canParse(location, target)) {
        const reason = location ? `it redirects badly or more than ${MAX_REDIRECTS} times` : `HTTP ${status}`;
        throw new A2AError("CONNECTION_FAILED", `The file at ${describeUrl(new URL(target))} was not read: ${reason}`);
      }
      target = new URL(location, target).href;
    }
  }
}

function assertType(accepted: readonly string[], mediaType: string): void {
  if (acceptsMediaType(accepted, mediaType)) return;
  const message = `The file is ${JSON.stringify(mediaType.slice(0, 100))}, and only ${accepted.join(", ")} is accepted`;
  throw new A2AError("CONTENT_TYPE_NOT_SUPPORTED", message);
}
