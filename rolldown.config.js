// Node spends about a millisecond on each module that it loads, so our own are joined into a few files.
// Dependencies stay outside, where their updates reach users. A chunk lies as deep in the package as a source file does.

import { chmodSync, readdirSync } from "node:fs";
import { defineConfig } from "rolldown";
import { Visitor } from "rolldown/utils";

const modulesIn = (folder) => readdirSync(`src/${folder}`).map((file) => `${folder}/${file.replace(/\.ts$/, "")}`);
const entries = ["index", "cli/main", ...modulesIn("exports"), ...modulesIn("cli/commands")];

// On Node 20, an object that starts as a spread and then gains a field gets a hidden class of its own, each time. That
// takes microseconds, and slows all code that reads the object. Spreading null first changes nothing else.
const sharedShapes = {
  name: "shared-shapes",
  generateBundle(_options, bundle) {
    for (const chunk of Object.values(bundle)) {
      const cuts = [0];
      new Visitor({
        ObjectExpression({ properties: [first, second] }) {
          if (second && first.type === "SpreadElement") cuts.push(first.start);
        },
      }).visit(this.parse(chunk.code));
      chunk.code = cuts.map((cut, at) => chunk.code.slice(cut, cuts[at + 1])).join("...null, ");
    }
  },
};

export default defineConfig({
  input: Object.fromEntries(entries.map((name) => [name, `src/${name}.ts`])),
  platform: "node",
  external: (id, _importer, isResolved) => !isResolved && !id.startsWith(".") && !id.startsWith("src/"),
  preserveEntrySignatures: "allow-extension",
  plugins: [sharedShapes, { name: "executable", writeBundle: ({ dir }) => chmodSync(`${dir}/cli/main.js`, 0o755) }],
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
