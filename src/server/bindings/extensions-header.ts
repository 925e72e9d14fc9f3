import type { Dialect } from "../../protocol/dialects/dialect.js";

/** Its name before 1.0. */
export const OLDER_EXTENSIONS_HEADER = "x-a2a-extensions";

export function extensionsHeader({ version }: Dialect): string {
  return version === "1.0" ? "a2a-extensions" : OLDER_EXTENSIONS_HEADER;
}
