// Text from a peer stays text: whatever a terminal would obey is written out as a \uXXXX escape.

/** Control characters (C0, DEL and C1), and the embeddings, overrides and isolates that reorder a line. */
const CONTROLS = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;
const CONTROLS_BUT_LAYOUT = new RegExp(`(?![\\n\\t]|\\r\\n)${CONTROLS.source}`, CONTROLS.flags);

function spell(char: string): string {
  return `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Keeps tabs and line ends. JSON text stays valid, and reads back as the same value. */
export function safeText(text: string): string {
  return text.replace(CONTROLS_BUT_LAYOUT, spell);
}

/** For a value inside a line of ours, which must not start a line of its own. */
export function safeLine(text: string): string {
  return text.replace(/[\r\n\t\u2028\u2029]+/g, " ").replace(CONTROLS, spell);
}

/** As one word of a command that the user may paste into a POSIX shell. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${safeLine(text).replaceAll("'", "'\\''")}'`;
}
