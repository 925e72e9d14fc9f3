import { readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

const source = fileURLToPath(new URL("../../src", import.meta.url));

/** The files and packages that loading `file` loads. */
function loadedBy(file: string, found = new Set<string>()) {
  for (const [, name] of readFileSync(file, "utf8").matchAll(/^(?:import|export) (?!type )[^;]*?from "(.+?)";/gms)) {
    const isOwn = name!.startsWith(".");
    const path = join(dirname(file), name!.replace(/\.js$/, ".ts"));
    const key = isOwn ? relative(source, path) : name!;
    if (!found.has(key) && found.add(key) && isOwn) loadedBy(path, found);
  }
  return [...found];
}

test("the client loads neither the server nor a heavy package", () => {
  const loaded = loadedBy(join(source, "exports/client.ts"));
  expect(loaded).toContain("client/follower.ts");
  const heavy =
    /^(server\/|engine\/|store\/(sqlite|postgres)|better-sqlite3|pg$|undici|@grpc|oauth4webapi|prom-client|pino|node:http$)/;
  expect(loaded.filter((name) => heavy.test(name))).toEqual([]);
});
