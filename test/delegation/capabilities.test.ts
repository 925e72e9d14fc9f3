import { generateKeyPairSync } from "node:crypto";
import { writeFileSync } from "node:fs";
import { bearer, connect, openDirectory, skill } from "a2a-legate";
import { cardDigest, issueCapability } from "a2a-legate/delegation";
import { decodeJwt, decodeProtectedHeader } from "jose";
import { pino } from "pino";
import { expect, test, vi } from "vitest";
import { artifactText, rawCaller, startAgent } from "../support/agent.js";
import { runCli } from "../support/cli.js";
import { startIssuer } from "../support/issuer.js";
import { tempDir } from "../support/temp.js";

const named = (tags: string[] = []) => skill({ description: "Names itself", tags, run: (task) => task.skill });
const { url, token } = await startAgent({
  skills: { deployBuild: named(), refund: named(["payments"]), repay: named() },
});
const peer = await connect(url);
const [key, strangersKey] = [(await startIssuer()).keys[0]!, (await startIssuer()).keys[0]!];
const wanted = { agentUrl: peer.url, cardDigest: cardDigest(peer.card), skill: "deployBuild", caller: "ci" };
const attest = (changes = {}, signer = key, ms = 60_000) =>
  issueCapability({ issuer: "directory", ...signer }, { ...wanted, ...changes }, new Date(Date.now() + ms));

async function open(capabilities?: object) {
  const logged: string[] = [];
  const log = pino({}, { write: (line) => void logged.push(JSON.parse(line).msg) });
  const peers = [{ url, auth: bearer(token), skills: { deployBuild: "Deploys", refund: "Refunds", repay: "Thanks" } }];
  const directory = await openDirectory(peers, { capabilities: { log, ...capabilities } });
  return { directory, logged, ids: directory.skills.map(({ id }) => id) };
}

test("with no token, only skills that are not sensitive are routed to", async () => {
  const { directory, ids, logged } = await open();
  expect([ids, logged]).toEqual([["repay"], Array(2).fill("A sensitive skill is not routed to")]);
  expect(() => directory.send({ id: "deployBuild", agentUrl: peer.url }, "go")).toThrow("not in the directory");
  expect((await open({ sensitive: ["repay"] })).ids).toEqual(["deployBuild", "refund"]);
});

test("a token opens its one skill until it runs out", async () => {
  const { directory, ids, logged } = await open({ caller: "ci", keys: [key.jwk], tokens: [await attest()] });
  expect(ids).toEqual(["deployBuild", "repay"]);
  expect((await directory.send(directory.skills[0]!, "go")).text).toBe("deployBuild");
  expect(logged).toContain("Routing to a sensitive skill");
  const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 120_000);
  expect(() => directory.send(directory.skills[0]!, "go")).toThrow("no capability token is valid");
  clock.mockRestore();
});

test("a token for anything else opens nothing", async () => {
  const others = [{ caller: "other" }, { agentUrl: "https://other.invalid" }, { cardDigest: "00" }, { skill: "repay" }];
  const tokens = [
    ...(await Promise.all(others.map((changes) => attest(changes)))),
    await attest({}, { ...strangersKey, kid: key.kid }),
    await attest({}, key, -5000),
    "junk",
  ];
  expect((await open({ caller: "ci", keys: [key.jwk], tokens })).ids).toEqual(["repay"]);
});

test("legate capability signs only the card that was reviewed", async () => {
  const cwd = tempDir();
  const approve = ["capability", "approve", "-a", url, "--skill", "deployBuild", "--caller", "ci"];
  expect(await runCli(approve, { cwd })).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(wanted.cardDigest),
  });
  expect((await runCli([...approve, "--card-digest", "00"], { cwd })).stdout).toBe("");
  const tokens = [(await runCli([...approve, "--card-digest", wanted.cardDigest], { cwd })).stdout];
  const { keys } = JSON.parse((await runCli(["capability", "keys"], { cwd })).stdout);
  expect((await open({ caller: "ci", keys, tokens })).ids).toContain("deployBuild");
});

test("legate grant makes a grant that an agent takes, and narrows one with another key", async () => {
  const agent = await startAgent({ grants: { issuers: ["legate:local"] } });
  const terms = [
    "--approver",
    "on-call",
    "--presenter",
    "alice",
    "--action",
    "deploy",
    "--object",
    "1",
    "--audience",
    agent.url,
  ];
  const grant = (await runCli(["grant", ...terms, "--data-dir", agent.dataDir])).stdout.trim();
  expect(artifactText(await rawCaller(agent.url, agent.token, { "a2a-grant": grant }).send("deploy 1"))).toBe(
    "deployed 1",
  );

  const file = `${tempDir()}/key.pem`;
  writeFileSync(file, generateKeyPairSync("ed25519").privateKey.export({ format: "pem", type: "pkcs8" }));
  const { stdout } = await runCli([
    "grant",
    "--narrow",
    grant,
    "--presenter",
    "next",
    "--signing-key",
    file,
    "--issuer",
    agent.url,
  ]);
  expect([decodeProtectedHeader(stdout).alg, decodeJwt(stdout).act]).toEqual([
    "Ed25519",
    { sub: "next", act: { sub: "alice" } },
  ]);
});
