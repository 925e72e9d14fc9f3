// What a person approves must be what they saw.

/** What would not be seen, would pass for a plain space, or would reorder the text around it. */
const HIDDEN = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** Puts `mark("U+202E")` in place of each hidden character. With `lines`, line feeds stay. */
export function spellHidden(text: string, mark: (name: string) => string, lines = false): string {
  return text.replace(HIDDEN, (char) =>
    lines && char === "\n" ? char : mark(`U+${char.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`),
  );
}
