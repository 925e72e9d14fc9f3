import { mutualTls } from "a2a-legate";
import { Agent, request } from "undici";
import { expect, onTestFinished, test } from "vitest";
import { type Issued, LOOPBACK } from "../../bench/certificates.js";
import { startAgent, userMessage } from "../support/agent.js";
import { startNginx } from "../support/nginx.js";
import { hasProgram } from "../support/programs.js";
import { authority } from "./support.js";

test.runIf(hasProgram("nginx", "certificates behind nginx"))(
  "nginx passes on the certificate that it was shown",
  async () => {
    const root = authority();
    const [own, alice] = [root.issue("/CN=proxy", LOOPBACK), root.issue("/CN=alice")];
    const auth = mutualTls({ ca: root.certPath, proxy: { addresses: ["127.0.0.1"], header: "X-Ssl-Cert" } });
    const whoami = { description: "Names the caller", run: ({ caller }: any) => caller.subject };
    const { server } = await startAgent({ auth, skills: { whoami } });
    const origin = await startNginx(
      `ssl_certificate ${own.certPath}; ssl_certificate_key ${own.keyPath}; ssl_verify_client optional_no_ca;
     proxy_set_header X-Ssl-Cert $ssl_client_escaped_cert; location / { proxy_pass http://127.0.0.1:${server.port}; }`,
      { ssl: true },
    );

    async function send(shown?: Issued, headers = {}) {
      const dispatcher = new Agent({ connect: { ca: root.cert, cert: shown?.cert, key: shown?.key } });
      onTestFinished(() => dispatcher.destroy());
      const { statusCode, body } = await request(`${origin}/message:send`, {
        method: "POST",
        headers: { "content-type": "application/json", "a2a-version": "1.0", ...headers },
        body: JSON.stringify({ message: userMessage("hello") }),
        dispatcher,
      });
      return ((await body.json()) as any).task?.artifacts[0].parts[0].text ?? statusCode;
    }

    await expect.poll(() => send(alice)).toBe("CN=alice");
    expect(await send(authority().issue("/CN=alice"))).toBe(401);
    expect(await send(undefined, { "x-ssl-cert": encodeURIComponent(alice.cert) })).toBe(401);
  },
);
