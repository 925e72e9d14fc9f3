import { PeerFile } from "../content/peer-file.js";
import { OutboundGuard } from "../net/guard.js";
import { hasCode, invalidParams } from "../protocol/errors.js";
import type { Part } from "../protocol/types.js";
import type { GatewayOptions } from "./options.js";

const MAX_URLS = 32;
const MAX_INLINE_BYTES = 16 * 1024 * 1024;

/** An upstream fetches whatever URL a part names, from inside the network. This stands between the two. */
export class Files {
  readonly #guard: OutboundGuard;
  readonly #inline: boolean;

  constructor({ fileGuard = new OutboundGuard(), inlineFiles = false }: GatewayOptions) {
    this.#guard = fileGuard;
    this.#inline = inlineFiles;
  }

  /** Throws INVALID_PARAMS, with the same words for a private name as for one that does not exist. */
  async vet(parts: readonly Part[]): Promise<void> {
    const urls = parts.flatMap((part, at) => ("url" in part ? { url: part.url, at } : []));
    if (urls.length > MAX_URLS) {
      throw invalidParams({ field: "message.parts", description: `names more than ${MAX_URLS} files by URL` });
    }
    for (const { url, at } of urls) {
      await this.#guard.check(url).catch((error) => {
        if (!hasCode(error, "URL_BLOCKED") && !hasCode(error, "CONNECTION_FAILED")) throw error;
        const description = "is not a URL that this agent fetches from. Send the file's bytes, or ask the operator";
        throw invalidParams({ field: `message.parts[${at}].url`, description });
      });
    }
  }

  /** A URL goes on in the spelling that was vetted, as the upstream's parser might read the caller's otherwise. */
  async forUpstream(parts: readonly Part[]): Promise<Part[]> {
    const passed: Part[] = [];
    let maxBytes = MAX_INLINE_BYTES;
    for (const part of parts) {
      if (!("url" in part)) passed.push(part);
      else if (!this.#inline) passed.push({ ...part, url: new URL(part.url).href });
      else {
        const { url: _, ...fields } = part;
        const bytes = await new PeerFile(part, { guard: this.#guard }).bytes({ maxBytes });
        maxBytes -= bytes.length;
        passed.push({ ...fields, raw: bytes.toString("base64") });
      }
    }
    return passed;
  }
}
