import { extname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { A2AError, localIssuer, type Server, serve, sqlite } from "a2a-legate";
import { openConsole } from "a2a-legate/console";
import { securityReviewer } from "./agent.js";

const dataDir = resolve(process.env.LEGATE_DATA || ".legate");
const store = sqlite(join(dataDir, "tasks.db"));

function quote(word: string): string {
  return /^[\w./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** Commands that work from any folder, and that hold no token. The diff goes as a file, since it need not be UTF-8. */
function instructions(url: string, consoleUrl: string): string {
  const library = import.meta.resolve("a2a-legate");
  const program = fileURLToPath(new URL(`cli/main${extname(library)}`, library));
  const legate = ["node", ...process.execArgv, program].map(quote).join(" ");
  const auth = `LEGATE_AUTH="$(LEGATE_DATA=${quote(dataDir)} ${legate} token)"`;
  return `
The security reviewer is at ${url}, with its tasks and keys in ${dataDir}

In another terminal, in any git repository with changes, paste:

  git diff | ${auth} ${legate} send -a ${url} --stream --file-part -

In place of \`git diff\`, try \`git show\`, or here \`cat examples/security-reviewer/sample.diff\`.
The console shows every task and the audit log: ${consoleUrl}
`;
}

async function start(port: string): Promise<Server> {
  try {
    if (!/^\d+$/.test(port) || Number(port) > 65_535) {
      throw new A2AError("INVALID_CONFIGURATION", `PORT must be a number from 0 to 65535, not "${port}".`);
    }
    return await serve(securityReviewer(localIssuer()), { port: Number(port), dataDir, store });
  } catch (error) {
    if (!(error instanceof A2AError)) throw error;
    const busy = (error.cause as NodeJS.ErrnoException | undefined)?.code === "EADDRINUSE";
    console.error(busy ? `Port ${port} is in use. Choose another: PORT=${Number(port) + 1} npm start` : error.message);
    process.exit(2);
  }
}

const server = await start(process.env.PORT || "8080");
const page = await openConsole({ store });
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.on(signal, () => Promise.all([page.close(), server.close()]).then(() => process.exit()));
}
console.log(instructions(server.url, page.url));
