// The files of the project that `legate init` makes.

import { MANIFEST } from "./own-package.js";

const AGENT = `import { defineAgent, localIssuer, skill } from "a2a-legate";

export default defineAgent({
  name: "Word counter",
  description: "Counts the words in each line of a text",
  // Tokens come from \`legate token\`. With an identity provider, use jwt({ issuer, audience }).
  auth: localIssuer(),
  skills: {
    "count-words": skill({
      description: "Streams the number of words in each line",
      async run(task) {
        const text = task.input.text.trim();
        if (!text) return task.needInput("Which text shall I count?");
        const counts = task.artifact("counts.txt");
        for (const [index, line] of text.split("\\n").entries()) {
          await counts.write(\`line \${index + 1}: \${line.match(/\\S+/g)?.length ?? 0}\\n\`);
        }
      },
    }),
  },
});
`;

const TEST = `import assert from "node:assert/strict";
import { test } from "node:test";
import { testAgent } from "a2a-legate/testing";
import agent from "./agent.mjs";

test("counts words, for the caller's eyes only", async (t) => {
  const running = await testAgent(agent);
  t.after(() => running.close());

  const alice = await running.as("alice");
  const result = await alice.send("one two\\nthree");
  assert.equal(result.text, "line 1: 2\\nline 2: 1\\n");

  const bob = await running.as("bob");
  await assert.rejects(bob.getTask(result.taskId), { code: "TASK_NOT_FOUND" });
});
`;

export const TRY_IT = `export LEGATE_AUTH=$(npx legate token)
npx legate send -a http://127.0.0.1:8080 "count these three"`;

const README = `# An A2A agent

\`agent.mjs\` defines the agent. Its tasks and keys are kept in \`.legate/\`.

\`\`\`sh
npm install
npm test
npm start
\`\`\`

Then, in another terminal:

\`\`\`sh
${TRY_IT}
\`\`\`
`;

export const AGENT_FILES: Readonly<Record<string, string>> = { "agent.mjs": AGENT, "agent.test.mjs": TEST };

/** `source` is where npm gets this package from. */
export function projectFiles(source: string): Record<string, string> {
  const manifest = {
    private: true,
    type: "module",
    engines: MANIFEST.engines,
    scripts: { start: "legate serve agent.mjs", test: "node --test agent.test.mjs" },
    dependencies: { [MANIFEST.name]: source },
    // It comes built. Given a lock file, npm would still run node-gyp on it, which needs Python and make.
    allowScripts: { "better-sqlite3": false },
  };
  return {
    "package.json": `${JSON.stringify(manifest, null, 2)}\n`,
    "README.md": README,
    ".gitignore": "node_modules/\n.legate/\n",
  };
}
