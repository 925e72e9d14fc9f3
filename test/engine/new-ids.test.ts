import { expect, test } from "vitest";
import { newTaskId } from "../../src/engine/new-ids.js";

const valuesAt = (ids: string[], at: number) => new Set(ids.map((id) => id[at])).size;

test("the task ids of one moment share three digits, and every other random digit is each id's own", () => {
  const ids = Array.from({ length: 2000 }, () => newTaskId(1000));
  const shape = [...ids[0]!].map((_, at) => valuesAt(ids, at));
  expect(shape).toEqual([..."---xxxxx-xxxx--xxx-vxxx-xxxxxxxxxxxx"].map((digit) => ({ x: 16, v: 4 })[digit] ?? 1));
  expect(ids[0]).toMatch(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/);
});

test("the shared digits are drawn anew as time passes", () => {
  const ids = Array.from({ length: 2000 }, (_, n) => newTaskId(100 * n));
  expect([0, 1, 2].map((at) => valuesAt(ids, at))).toEqual([16, 16, 16]);
});
