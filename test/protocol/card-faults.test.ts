import { expect, it } from "vitest";
import { isSerious, readCard } from "../../src/protocol/card/index.js";

const servedFrom = "https://agent.example.com/";
const apiKey = { type: "apiKey", in: "header", name: "X-Key" };

function seriousPaths(fields: object): string[] {
  const { faults } = readCard({ url: servedFrom, skills: [], ...fields }, { servedFrom });
  return faults.filter(isSerious).map(({ path }) => path);
}

it.each([
  [{ securitySchemes: { k: { ...apiKey, value: "a8f3k2j4h5g6f7d8" } } }, "securitySchemes.k.value"],
  [{ authentication: { schemes: ["ApiKey"], key: "a8f3k2j4h5g6f7d8" } }, "authentication.key"],
  [{ authentication: { schemes: [null] } }, "authentication"],
  [{ additionalInterfaces: [{ url: "wss://10.0.0.1/", transport: "WEBSOCKET" }] }, "additionalInterfaces[0].url"],
  [{ description: "Also at grpc://agent.internal:50051" }, "description"],
])("%j has a serious fault at %s", (fields, path) => {
  expect(seriousPaths(fields)).toEqual([path]);
});

it.each([
  { securitySchemes: { k: { ...apiKey, value: "<your key>", key: "Authorization" } } },
  { authentication: { schemes: [] } },
  { additionalInterfaces: [{ url: "wss://agent.example.com/", transport: "WEBSOCKET" }] },
  { description: "Shows ui://widget", metadata: { value: "a8f3k2j4h5g6f7d8" } },
])("%j has none", (fields) => {
  expect(seriousPaths(fields)).toEqual([]);
});
