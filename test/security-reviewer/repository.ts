import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { tempDir } from "../support/temp.js";

/** A real git repository, apart from the user's git settings. */
export function repository() {
  const folder = tempDir();
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
  const git = (...args: string[]) =>
    execFileSync("git", [...identity, ...args], { cwd: folder, env, encoding: "utf8", stdio: "pipe" });
  function write(files: Record<string, string | Buffer>) {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), content);
    }
  }
  git("init", "--initial-branch=main");
  return {
    folder,
    git,
    write,
    commit(files: Record<string, string | Buffer>, message = "Change") {
      write(files);
      git("add", "--all");
      git("commit", "--allow-empty", "-m", message);
    },
  };
}
