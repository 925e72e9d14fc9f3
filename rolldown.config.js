// Node spends about a millisecond on each module that it loads, so our own are joined into a few files.
// Dependencies stay outside, where their updates reach users, except zod: it is a hundred modules, most of them unused.
// It is still installed, for the declarations. A chunk lies as deep in the package as a source file does.

import { chmodSync, copyFileSync, readdirSync } from "node:fs";
import { defineConfig } from "rolldown";

const modulesIn = (folder) => readdirSync(`src/${folder}`).map((file) => `${folder}/${file.replace(/\.ts$/, "")}`);
const entries = ["index", "cli/main", ...modulesIn("exports"), ...modulesIn("cli/commands")];

export default defineConfig({
  input: Object.fromEntries(entries.map((name) => [name, `src/${name}.ts`])),
  platform: "node",
  external: (id, _importer, isResolved) => !isResolved && id !== "zod" && !id.startsWith(".") && !id.startsWith("src/"),
  preserveEntrySignatures: "allow-extension",
  plugins: [
    { name: "executable", writeBundle: ({ dir }) => chmodSync(`${dir}/cli/main.js`, 0o755) },
    { name: "license", writeBundle: ({ dir }) => copyFileSync("node_modules/zod/LICENSE", `${dir}/zod.LICENSE`) },
  ],
  output: {
    dir: "dist",
    cleanDir: true,
    chunkFileNames: "chunks/[name].js",
    comments: { jsdoc: false },
    codeSplitting: {
      // Each group also takes all that its module imports.
      groups: [
        { name: "client", test: /src[\\/]exports[\\/]client\.ts$/, priority: 2 },
        { name: "server", test: /src[\\/]index\.ts$/, priority: 1 },
      ],
    },
  },
});
