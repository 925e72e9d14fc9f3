export const MAX_TEXT = 2000;

/** As much of another party's text as a person needs to see. */
export function cut(text: string): string {
  return text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT)}…` : text;
}
