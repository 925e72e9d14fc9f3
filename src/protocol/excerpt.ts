export const MAX_TEXT = 2000;

/** As much of another party's text as a person needs to see. */
export function cut(text: string, most = MAX_TEXT): string {
  return text.length > most ? `${text.slice(0, most)}…` : text;
}
