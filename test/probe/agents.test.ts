import { jwt, mutualTls, serve } from "a2a-legate";
import { clientCertificate } from "a2a-legate/client";
import { gatewayAgent } from "a2a-legate/gateway";
import { probe } from "a2a-legate/probe";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { AUTHORITY, issueCertificate, LOOPBACK } from "../../bench/certificates.js";
import { startAgent } from "../support/agent.js";
import { hasProgram } from "../support/programs.js";
import { startSdkServer } from "../support/sdk-servers.js";
import { tempDir } from "../support/temp.js";
import { checksThat, freePort, identities, issuer } from "./faulty-agent.js";

const limits = { waitMs: 30_000 };

beforeAll(() => {
  // The SDK prints each error that it answers with.
  for (const level of ["error", "warn"] as const) vi.spyOn(console, level).mockImplementation(() => {});
});

test("the scripted agent passes on all six interfaces", async () => {
  const webhookPort = await freePort();
  const push = { allow: [`http://127.0.0.1:${webhookPort}`] };
  const { url } = await startAgent({ push }, { issuer, grpcPort: 0 });
  const report = await probe(url, { ...identities, webhookPort, limits });
  const others = report.results.filter(({ status }) => status !== "passed");
  expect(others.map(({ check, status }) => `${check} ${status}`)).toEqual([
    "card-tls not_run",
    "tls-version not_run",
    ...Array(3).fill("list-isolation not_run"),
  ]);
  expect(report.results.filter(({ check }) => check === "task-isolation")).toHaveLength(6 * 9);
  expect(report.outcome).toBe("passed");
}, 180_000);

test("the scripted agent passes with a task that waits for input, and in the preview", async () => {
  const { url, alice } = await startAgent({}, { issuer });
  for (const version of ["1.0", "0.1"] as const) {
    const report = await probe(url, { ...identities, message: "ask", binding: "JSONRPC", version, limits });
    expect([checksThat("failed", report), report.outcome]).toEqual([[], "passed"]);
  }
  const { tasks } = await alice.call("ListTasks", {});
  expect(new Set(tasks.map(({ status }: any) => status.state))).toEqual(new Set(["TASK_STATE_CANCELED"]));
});

test.skipIf(!hasProgram("openssl", "the probe's certificate test"))(
  "an agent that takes client certificates passes",
  async () => {
    const folder = tempDir();
    const by = issueCertificate(folder, { subject: "/CN=Authority", extensions: AUTHORITY });
    const { cert, key } = issueCertificate(folder, { subject: "/CN=agent", by, extensions: LOOPBACK });
    const [auth, otherAuth] = ["alice", "bob"].map((name) =>
      clientCertificate(issueCertificate(folder, { subject: `/CN=${name}`, by })),
    );
    const { url } = await startAgent({ auth: mutualTls({ ca: by.certPath }) }, { issuer, tls: { cert, key } });
    const report = await probe(url, {
      auth,
      otherAuth,
      tls: { ca: by.cert },
      version: "1.0",
      binding: "JSONRPC",
      limits,
    });
    expect([checksThat("failed", report), report.outcome]).toEqual([[], "passed"]);
    expect(checksThat("passed", report)).toEqual(
      expect.arrayContaining(["card-tls", "tls-version", "auth-missing", "auth-malformed", "task-isolation"]),
    );
  },
);

test.each(["1.0", "0.3"] as const)("the official SDK's unprotected %s server fails", async (version) => {
  const report = await probe((await startSdkServer(version)).url, { ...identities, limits });
  expect(checksThat("failed", report)).toEqual([
    ...["card-security", "auth-missing", "auth-malformed", "auth-forged", "auth-expired", "auth-audience"],
    ...(version === "1.0" ? ["task-isolation", "list-isolation"] : ["task-isolation"]),
  ]);
  expect(checksThat("passed", report)).toEqual(expect.arrayContaining(["stream-events", "stream-end", "cleanup"]));
});

test.each(["1.0", "0.3"] as const)(
  "the official SDK's %s server passes behind the gateway",
  async (version) => {
    const webhookPort = await freePort();
    const agent = gatewayAgent({
      id: "sdk",
      upstream: { url: (await startSdkServer(version)).url },
      auth: jwt(issuer.options),
      push: { allow: [`http://127.0.0.1:${webhookPort}`] },
    });
    const gateway = await serve(agent, { port: 0, dataDir: tempDir(), limits: { shutdownMs: 50 } });
    onTestFinished(() => gateway.close());
    const report = await probe(gateway.url, { ...identities, webhookPort, limits });
    expect(report.results.filter(({ status }) => status === "failed" || status === "warning")).toEqual([]);
    expect(checksThat("not_run", report)).toEqual(["card-tls", "tls-version", "auth-extended-card", "list-isolation"]);
    expect(report.outcome).toBe("passed");
  },
  180_000,
);
