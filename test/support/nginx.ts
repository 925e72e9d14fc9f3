import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { freePort } from "../../bench/server-process.js";
import { tempDir } from "./temp.js";

/** Runs nginx on loopback until the test ends, with `directives` in its one server. It may not be listening yet. */
export async function startNginx(directives: string, { ssl = false } = {}) {
  const [folder, port] = [tempDir(), await freePort()];
  const temps = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (name) => `${name}_temp_path ${folder}/${name};`,
  );
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; master_process off; pid ${folder}/pid; events {}
     http { access_log off; ${temps.join(" ")}
       server { listen 127.0.0.1:${port} ${ssl ? "ssl" : ""}; ${directives} } }`,
  );
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const nginx = spawn("nginx", ["-p", folder, "-e", "stderr", "-c", "nginx.conf"], { env, stdio: "inherit" });
  onTestFinished(() => void nginx.kill());
  return `${ssl ? "https" : "http"}://127.0.0.1:${port}`;
}
