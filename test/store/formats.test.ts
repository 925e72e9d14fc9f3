// Every store that a released version wrote opens whole. The fixtures are never edited.

import { copyFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { apiKey, connect } from "a2a-legate";
import { beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { query } from "../../chaos/postgres-cluster.js";
import { verifyAudit } from "../../src/audit/verify.js";
import { MIGRATIONS } from "../../src/store/sqlite/schema.js";
import { EXPIRING, FIXTURE_SECRET, inStore, readContents, serveFixture } from "../fixtures/contents.js";
import { ROOT } from "../support/cli.js";
import { tempDir } from "../support/temp.js";
import { storeKinds } from "./stores.js";

const FIXTURES = `${ROOT}test/fixtures`;
const formats = readdirSync(FIXTURES).filter((name) => name.startsWith("format-"));

beforeAll(() => void vi.stubEnv("LEGATE_SECRET", FIXTURE_SECRET));

it("has a fixture for the current format", () => {
  expect(formats).toContain(`format-${MIGRATIONS.length}`);
});

describe.each(storeKinds("stored formats"))("%s", (kind, fresh) => {
  async function restore(format: string) {
    const location = await fresh();
    const fixture = join(FIXTURES, format, kind === "SQLite" ? "sqlite" : "postgres");
    if (kind === "SQLite") copyFileSync(`${fixture}.bin`, location);
    else await query(location, readFileSync(`${fixture}.sql`, "utf8"));
    return { location, ...JSON.parse(readFileSync(`${fixture}.json`, "utf8")) };
  }

  it.each(formats)("reads all of %s", async (format) => {
    const { location, contents } = await restore(format);
    const verdict = await inStore(location, ({ audit }) => verifyAudit(audit));
    expect(verdict).toMatchObject({ ok: true, records: contents.audit.length });
    expect(await readContents(location, tempDir())).toMatchObject(contents);
    expect([contents.alice.length, contents.alerts.length, contents.bob[0].webhooks.length]).toEqual([5, 1, 1]);
  });

  it.each(formats)("goes on with the work in %s", async (format) => {
    const stored = await restore(format);
    const { server, alice } = await serveFixture(stored.location, tempDir());
    onTestFinished(server.close);
    const idIn = (state: string) => stored.contents.alice.find(({ task }: any) => task.status.state === state).task.id;

    expect((await alice.send("now", { taskId: idIn("TASK_STATE_INPUT_REQUIRED") })).text).toBe("now");
    const expiring = async () => JSON.stringify(await alice.listTasks({ contextId: EXPIRING }));
    await expect.poll(expiring).toMatch(/TASK_STATE_FAILED.*expired.*approval is needed to deploy 4472/);
    expect((await alice.send("recall", { contextId: "talk" })).text).toMatch(/😀.*0,1,2,3,4,.*A plain reply/s);
    expect((await (await connect(server.url, { auth: apiKey(stored.apiKey) })).send("hello")).text).toBe("hello");
  });
});
