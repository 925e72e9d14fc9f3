import type { Part } from "./types.js";

/** What an author may write where parts are wanted. A string is one text part. */
export type Content = string | Part | readonly (string | Part)[];

export function toParts(content: Content): Part[] {
  const items: readonly (string | Part)[] = Array.isArray(content) ? content : [content];
  return items.map((item) => (typeof item === "string" ? { text: item } : item));
}

/** The text parts alone. Files and data are never turned into text. */
export function textOf(parts: readonly Part[], separator = ""): string {
  return parts.flatMap((part) => ("text" in part ? part.text : [])).join(separator);
}

/** A part's media type in lower case without parameters, or the one that its kind implies. */
export function mediaTypeOf(part: Part): string {
  if (part.mediaType) return essence(part.mediaType);
  if ("text" in part) return "text/plain";
  return "data" in part ? "application/json" : "application/octet-stream";
}

/** Whether one of `modes`, which may be ranges such as `image/*`, covers a media type. */
export function acceptsMediaType(modes: readonly string[], mediaType: string): boolean {
  return modes.some((mode) => {
    if (mode === mediaType || mode === "*/*") return true;
    const range = essence(mode);
    return range.endsWith("/*") ? mediaType.startsWith(range.slice(0, -1)) : range === mediaType;
  });
}

function essence(mediaType: string): string {
  return (mediaType.split(";", 1)[0] ?? "").trim().toLowerCase();
}
