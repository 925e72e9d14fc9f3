import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = fileURLToPath(new URL("src", import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^a2a-legate$/, replacement: `${source}/index.ts` },
      { find: /^a2a-legate\/(.+)$/, replacement: `${source}/exports/$1.ts` },
    ],
  },
  test: {
    include: ["test/**/*.test.ts"],
    setupFiles: ["test/support/setup.ts"],
    // Most tests wait for other processes, so no core is kept back.
    maxWorkers: "100%",
    env: { LEGATE_LOG: "silent" },
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { requireAssertions: true, poll: { timeout: 30_000 } },
  },
});
