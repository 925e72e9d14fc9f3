import { readdir, readFile } from "node:fs/promises";
import { extname } from "node:path";

export interface Asset {
  type: string;
  body: string | Buffer;
}

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".svg": "image/svg+xml",
};

/** From the package's root, which is two folders up from the source and from the build alike. */
const FOLDERS = ["../../src/console/static/", "../../dist/console/page/"];

/** Everything is read at the start, so no request ever names a file. */
export async function readAssets(): Promise<Map<string, Asset>> {
  const assets = new Map<string, Asset>();
  for (const folder of FOLDERS.map((path) => new URL(path, import.meta.url))) {
    for (const name of await readdir(folder)) {
      const type = TYPES[extname(name)];
      if (type) assets.set(name === "index.html" ? "" : name, { type, body: await readFile(new URL(name, folder)) });
    }
  }
  return assets;
}
