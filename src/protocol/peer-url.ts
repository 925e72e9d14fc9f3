/** A DNS name has at most 253 characters. This leaves room for a scheme and a port. */
const MAX_HOST = 300;

/** A URL up to the end of its host. The URL Standard skips any number of slashes, tabs and line ends before a host. */
const OPENING = /^(?:[^:/\\?#]*:)?[\s\p{Cc}/\\]*[^/\\?#]*/u;

/**
 * Parses a URL that another party wrote, or gives null. The parser takes quadratic time on a host that is not ASCII,
 * and a megabyte would stop the process for minutes, so a host that is too long to be a name never reaches it.
 */
export function parsePeerUrl(text: string, base?: string): URL | null {
  if (text.length > MAX_HOST && !/^data:[\w,;]/i.test(text)) {
    const opening = OPENING.exec(text)?.[0] ?? "";
    if (opening.length - opening.lastIndexOf("@") > MAX_HOST) return null;
  }
  return URL.parse(text, base);
}
