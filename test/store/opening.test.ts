import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { postgres, sqlite, storeAt } from "a2a-legate";
import * as fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { databaseOf } from "../../src/store/assemble.js";
import { GroupCommit } from "../../src/store/group-commit.js";
import { Keyring } from "../../src/store/keyring.js";
import { upgradeSql } from "../../src/store/migrations.js";
import { ROOT, startSource } from "../support/cli.js";
import { tempDir } from "../support/temp.js";
import { alice, freshFile, HARD_TEXT, open, start, storeKinds } from "./stores.js";

const newSecret = () => randomBytes(32).toString("base64");

afterEach(() => vi.unstubAllEnvs());

describe.each(storeKinds("opening a store"))("%s", (_, fresh) => {
  test("a store refuses secrets that could not read all of it, and repeats none", async () => {
    const location = await fresh();
    const [first, second] = [newSecret(), newSecret()];
    const openWith = (secrets: string) => {
      vi.stubEnv("LEGATE_SECRET", secrets);
      return open(location);
    };
    const sealed = (await openWith(first)).keyring.seal("text", "place");
    await expect(openWith(second)).rejects.toThrow(/secret that is missing.*LEGATE_SECRET/);
    await expect(openWith(`${first},short`)).rejects.toThrow(
      /^Secret 2 in LEGATE_SECRET is not 32 bytes in base64\. Make/,
    );
    await openWith(first);
    expect((await openWith(`${second}, ${first}\n`)).keyring.open(sealed, "place")).toBe("text");
    await expect(openWith(first)).rejects.toMatchObject({ code: "INVALID_CONFIGURATION" });
  });

  test("older code runs on an additive schema, and refuses any other", async () => {
    const location = await fresh();
    const db = databaseOf(await open(location));
    await db.write([
      "ALTER TABLE legate_tasks ADD note text",
      "ALTER TABLE legate_events ADD note text",
      "ALTER TABLE legate_audit ADD note text",
      "INSERT INTO legate_schema VALUES (98, 1)",
    ]);
    const older = await open(location);
    expect(await (await start(older, { records: new Map([["k", "v"]]) })).end()).toBe(2);
    await db.write(["INSERT INTO legate_schema VALUES (99, 99)"]);
    await expect(open(location)).rejects.toThrow(/schema version 99.*Upgrade Legate/);
  });

  test("a tool creates no store", async () => {
    const location = await fresh();
    await expect(open(location, { existing: true })).rejects.toThrow(/no (Legate )?store/);
    await expect(open(location, { existing: true })).rejects.toThrow(/no (Legate )?store/);
  });

  test("processes that open a new store together agree on its schema and its secret", async () => {
    const location = await fresh();
    const env = { LEGATE_SECRET: location.startsWith("postgres") ? process.env.LEGATE_SECRET : undefined };
    const racers = [1, 2, 3].map(() => startSource(`${ROOT}test/store/open-on-signal.ts`, [location], { env }));
    await Promise.all(racers.map(({ waitFor }) => waitFor(/ready/)));
    const results = await Promise.all(racers.map(({ stop }) => stop("SIGUSR2")));
    expect(results.map(({ stderr }) => stderr)).toEqual(["", "", ""]);
    vi.stubEnv("LEGATE_SECRET", env.LEGATE_SECRET);
    const { keyring } = await open(location, { existing: true });
    for (const { stdout } of results) expect(keyring.open(stdout.split("\n")[1]!, "race")).toBe("sealed");
  });
});

describe("a SQLite file", () => {
  test("it and all beside it are for their owner alone, and every commit is synced", async () => {
    vi.stubEnv("LEGATE_SECRET", undefined);
    const folder = join(tempDir(), "new", "folder");
    const store = await open(join(folder, "tasks.db"));
    const modes = readdirSync(folder).map(
      (name) => `${name} ${(statSync(join(folder, name)).mode & 0o777).toString(8)}`,
    );
    expect(modes).toEqual(["tasks.db 600", "tasks.db-shm 600", "tasks.db-wal 600", "tasks.db.key 600"]);
    expect(statSync(folder).mode & 0o777).toBe(0o700);
    expect(await databaseOf(store).read("PRAGMA synchronous")).toEqual([{ synchronous: 2 }]);
  });

  test("a lost key file is an error and is not replaced; a restored one works, even after an editor had it", async () => {
    vi.stubEnv("LEGATE_SECRET", undefined);
    const path = freshFile();
    const { id } = await start(await open(path));
    const key = readFileSync(`${path}.key`, "utf8");
    rmSync(`${path}.key`);
    await expect(open(path)).rejects.toThrow(`Restore ${path}.key`);
    expect(existsSync(`${path}.key`)).toBe(false);
    writeFileSync(`${path}.key`, `\ufeff${key.trim()}\r\n`);
    expect(await (await open(path)).tasks.find(alice, id)).toBeDefined();
  });

  test("a tool run with a stray LEGATE_SECRET does not lock the server out", async () => {
    vi.stubEnv("LEGATE_SECRET", undefined);
    const path = freshFile();
    await open(path);
    vi.stubEnv("LEGATE_SECRET", newSecret());
    const sealed = (await open(path, { existing: true })).keyring.seal("text", "place");
    vi.stubEnv("LEGATE_SECRET", undefined);
    expect((await open(path)).keyring.open(sealed, "place")).toBe("text");
  });

  test("a path that is something else is refused, and left as it was", async () => {
    const path = freshFile();
    writeFileSync(path, "These are somebody's notes, and not a database.");
    await expect(open(path)).rejects.toThrow(/Cannot open the store.*not a database/);
    expect(readFileSync(path, "utf8")).toMatch(/^These are/);
    await expect(open(dirname(path))).rejects.toThrow("Cannot open the store");
    expect(() => sqlite("")).toThrow("path of a SQLite file");
    expect(() => storeAt("mysql://db/tasks")).toThrow("postgres:// URL");
  });
});

test("PostgreSQL needs a secret, and its password reaches no message", async () => {
  const provider = postgres("postgres://user:p@ss@127.0.0.1:bad-port/db?password=p@ss2");
  expect(postgres("postgresql://user:p@ss@db:1/tasks?password=p@ss2").location).toBe("postgres://db:1/tasks");
  vi.stubEnv("LEGATE_SECRET", undefined);
  await expect(open(provider)).rejects.toThrow("needs LEGATE_SECRET");
  vi.stubEnv("LEGATE_SECRET", newSecret());
  const error = await open(provider).catch((error) => error);
  expect([error.code, error.cause]).toEqual(["INVALID_CONFIGURATION", undefined]);
  expect(error.message).not.toMatch(/p@|ss2/);
});

test("only the migrations that a schema lacks are run", () => {
  const migrations = ["one", "two", "three"].map((sql) => ({ sql, usableFrom: 1 }));
  expect(upgradeSql(migrations, { version: 1, usable_from: 1 }, "").match(/one|two|three|\(\d, \d\)/g)).toEqual([
    "two",
    "(2, 1)",
    "three",
    "(3, 1)",
  ]);
});

test("a sealed value opens only unaltered and in its place, and is sealed again wherever it stands", async () => {
  const [old, current] = [randomBytes(32), randomBytes(32)];
  const [before, during, after] = [new Keyring([old]), new Keyring([current, old]), new Keyring([current])];
  await fc.assert(
    fc.property(fc.oneof(fc.string({ unit: "binary" }), fc.constant(HARD_TEXT)), fc.nat(30), (text, at) => {
      const sealed = before.seal(text, "place");
      expect(during.open(sealed, "place")).toBe(text);
      expect(() => during.open(sealed, "other place")).toThrow("cannot be opened");
      expect(() => after.open(sealed, "place")).toThrow("cannot be opened");
      const altered = sealed.slice(0, -at - 3) + (sealed.at(-at - 3) === "A" ? "B" : "A") + sealed.slice(-at - 2);
      expect(() => during.open(altered, "place")).toThrow("cannot be opened");
      const again = JSON.parse(during.reseal(JSON.stringify({ sealed, altered })));
      expect([after.open(again.sealed, "place"), again.altered]).toEqual([text, altered]);
    }),
  );
});

test("a commit waits for as long as each turn of the event loop brings more writes, and not for a lone one", async () => {
  async function batchesOf(...turns: number[]) {
    const batches: number[] = [];
    const queue = new GroupCommit((writes: number[]) => (batches.push(writes.length) ? writes : []), {
      gatherTurns: 3,
    });
    for (const count of turns) {
      for (let n = 0; n < count; n++) void queue.add(n, 1);
      await new Promise(setImmediate);
    }
    await queue.close();
    return batches;
  }
  expect(await batchesOf(1, 2)).toEqual([1, 2]);
  expect(await batchesOf(2, 1, 0, 1)).toEqual([3, 1]);
  expect(await batchesOf(2, 1, 1, 1)).toEqual([4, 1]);
});

test("the queue of writes is bounded in number and in size, and takes writes again as it drains", async () => {
  for (const [count, size] of [
    [20_000, 1],
    [4, 2 ** 26],
  ] as const) {
    const queue = new GroupCommit((writes: number[]) => writes);
    const accepted = Array.from({ length: count }, (_, n) => queue.add(n, size));
    await expect(queue.add(-1, 1)).rejects.toMatchObject({ code: "UNAVAILABLE", retryAfterSeconds: 1 });
    expect((await Promise.all(accepted)).at(-1)).toBe(count - 1);
    expect(await queue.add(7, size)).toBe(7);
  }
});
