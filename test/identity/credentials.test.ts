import { apiKey, basic, bearer, clientCertificate } from "a2a-legate/client";
import { expect, test } from "vitest";
import { parseCredential } from "../../src/cli/credential-flags.js";
import { choosePresenter } from "../../src/client/credentials/choose.js";
import { renewedToken } from "../../src/client/credentials/renewed-token.js";
import { AGENT_URL, authority } from "./support.js";

const request = { method: "POST", url: AGENT_URL };
const keyIn = (name: string, location = "header") => ({ apiKeySecurityScheme: { location, name } });
const securitySchemes = {
  token: { httpAuthSecurityScheme: { scheme: "bearer" } },
  password: { httpAuthSecurityScheme: { scheme: "Basic" } },
  key: keyIn("X-Key"),
  inUrl: keyIn("key", "query"),
  inHost: keyIn("Host"),
  mtls: { mtlsSecurityScheme: {} },
};

function shown(auth: any, ...alternatives: string[][]) {
  const securityRequirements = alternatives.map((names) => ({
    schemes: Object.fromEntries(names.map((name) => [name, { list: [] }])),
  }));
  return choosePresenter(auth, AGENT_URL, { securitySchemes, securityRequirements }).headers(request);
}

test("the first alternative that can be met is shown, and no other credential", () => {
  const all = [bearer("t"), apiKey("k"), basic("u", "p")];
  expect(shown(all, ["mtls", "token"], ["key"], ["token"])).toEqual({ "x-key": "k" });
  expect(shown(all, [], ["constructor"], ["password", "key"])).toEqual({ authorization: "Basic dTpw", "x-key": "k" });
  expect(shown(all)).toEqual({ authorization: "Bearer t" });
  expect(shown(undefined, ["token"])).toEqual({});
});

test("a card cannot have a key put in the URL, or in a header that routes", () => {
  expect(shown(apiKey("k"), ["inUrl"], ["inHost"])).toEqual({ "x-api-key": "k" });
});

test("a secret is trimmed, and one that would break a header is refused without being shown", () => {
  expect(shown(bearer("\uFEFFt\r\n"))).toEqual({ authorization: "Bearer t" });
  for (const make of [bearer, apiKey]) {
    for (const secret of ["s3cret\r\nx-other: 1", "", undefined]) {
      expect(() => make(secret as string)).toThrow(/^(?!.*s3cret).*one line/);
    }
  }
  const [one, two] = [authority(), authority()];
  expect(() => clientCertificate({ cert: one.cert, key: two.key })).toThrow(/belong together/);
});

test("a failed renewal is not remembered", async () => {
  const answers = [() => Promise.reject(new Error("down")), async () => ({ value: "t" })];
  const presenter = renewedToken(() => answers.shift()!());
  await expect(presenter.headers(request)).rejects.toThrow("down");
  expect(await presenter.headers(request)).toEqual({ authorization: "Bearer t" });
});

test.each([
  ["bearer  t", { authorization: "Bearer t" }],
  ["t\n", { authorization: "Bearer t" }],
  ["ApiKey k", { "x-api-key": "k" }],
  ["legate_k", { "x-api-key": "legate_k" }],
  ["Basic dTpwOnE=", { authorization: "Basic dTpwOnE=" }],
])("--auth %j", (value, headers) => {
  expect(shown(parseCredential(value))).toEqual(headers);
});

test.each(["", "Bearer", "Bearer ", "Digest a", "Bearer a b"])("--auth %j is a usage error", (value) => {
  expect(() => parseCredential(value)).toThrow(/must have the form/);
});
