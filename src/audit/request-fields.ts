// What an audit record says of a request, inbound or outbound. Each is bounded, and holds no content or query.

import { describeUrl } from "../net/http.js";
import { mediaTypeOf } from "../protocol/parts.js";
import type { Part } from "../protocol/types.js";
import { MAX_URL_LENGTH } from "../protocol/webhook.js";

const MAX_TYPES = 16;

export function auditedTypes(parts: readonly Part[]): string[] {
  const types: string[] = [];
  for (const part of parts) {
    const type = mediaTypeOf(part).slice(0, 100);
    if (!types.includes(type) && types.push(type) === MAX_TYPES) break;
  }
  return types;
}

/** A webhook's URL, whether or not it was allowed. */
export function auditedUrl({ url }: { url: string }): string | undefined {
  const parsed = url.length > MAX_URL_LENGTH ? null : URL.parse(url);
  return parsed && parsed.origin !== "null" ? describeUrl(parsed) : undefined;
}
