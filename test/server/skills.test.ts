import { type Agent, SKILL_EXTENSION, skill, type TaskContext } from "a2a-legate";
import { describe, expect, test } from "vitest";
import { artifactText, rawCaller, startAgent, userMessage } from "../support/agent.js";

const run = (task: TaskContext) => (task.input.text === "ask" ? task.needInput("?") : task.skill);
const skills: Agent["skills"] = {
  chat: skill({ description: "Chats", inputModes: ["text/markdown", "image/*"], run }),
  admin: skill({ description: "Administers", scopes: ["admin"], run }),
};
const naming = (id: unknown) => ({ metadata: { [SKILL_EXTENSION]: id } });
const { alice, as, url } = await startAgent({
  skills,
  route: ({ input }) => (input.text === "sudo" ? "admin" : undefined),
});
const admin = await as({ scope: "tasks:write admin" });

describe("with several skills", () => {
  test("the metadata key or the route picks one, and the error lists them", async () => {
    expect(artifactText(await alice.send("hi", naming("chat")))).toBe("chat");
    expect(artifactText(await admin.send("sudo"))).toBe("admin");
    for (const fields of [{}, naming("nope"), naming("constructor"), naming(1)]) {
      await expect(alice.send("hi", fields)).rejects.toThrow("one of the skills: chat, admin");
    }
  });

  test("a skill's scope is demanded on every turn, and the task stays with its skill", async () => {
    const refused = await alice.rpc("SendMessage", { message: userMessage("sudo") });
    expect(refused.status).toBe(403);
    expect(refused.headers.get("www-authenticate")).toMatch(/insufficient_scope.*scope="tasks:write admin"/);
    const { id: taskId } = await admin.send("ask", naming("admin"));
    expect((await alice.rpc("SendMessage", { message: userMessage("go", { taskId, ...naming("chat") }) })).status).toBe(
      403,
    );
    expect(artifactText(await admin.send("go", { taskId, ...naming("chat") }))).toBe("admin");
  });

  test("the card declares what is enforced", async () => {
    const card: any = await (
      await fetch(`${url}.well-known/agent-card.json`, { headers: { "a2a-version": "1.0" } })
    ).json();
    const [scheme] = Object.keys(card.securitySchemes);
    expect(card.securityRequirements).toEqual([{ schemes: { [scheme!]: { list: ["tasks:read", "tasks:write"] } } }]);
    expect(card.skills).toMatchObject([
      { id: "chat", inputModes: ["text/markdown", "image/*"] },
      {
        id: "admin",
        securityRequirements: [{ schemes: { [scheme!]: { list: ["tasks:read", "tasks:write", "admin"] } } }],
      },
    ]);
  });
});

test("input modes are enforced for each part", async () => {
  const send = (part: object) => alice.send([{ text: "hi" }, part], naming("chat"));
  expect(artifactText(await send({ raw: "AA==", mediaType: "IMAGE/PNG; x=1" }))).toBe("chat");
  for (const part of [{ data: {} }, { raw: "AA==" }, { text: "<p>", mediaType: "text/html" }]) {
    await expect(send(part)).rejects.toMatchObject({
      code: -32005,
      message: expect.stringContaining("message.parts[1]"),
    });
  }
});

test("reading and writing need their own scopes, which can be remapped", async () => {
  expect((await admin.rpc("ListTasks", {})).status).toBe(403);
  expect((await (await as({ scope: "tasks:read" })).rpc("CancelTask", { id: "x" })).status).toBe(403);
  const remapped = await startAgent({ scopes: { write: ["use"], read: [], CancelTask: ["stop"] } });
  const user = await remapped.as({ scope: "use" });
  const { id } = await user.send("ask");
  expect([await user.state(id), (await user.rpc("CancelTask", { id })).status]).toEqual([
    "TASK_STATE_INPUT_REQUIRED",
    403,
  ]);
});

test("a required extension must be activated, and only declared ones are", async () => {
  const uri = "https://extensions.invalid/required";
  const agent = await startAgent({
    extensions: [{ uri, required: true }],
    skills: { show: skill({ description: "Shows them", run: (task) => task.extensions.join() }) },
  });
  await expect(agent.alice.send("hi")).rejects.toMatchObject({ code: -32008 });
  const aware = rawCaller(agent.url, agent.token, { "a2a-extensions": `urn:unknown, ${uri}` });
  const { result, headers } = await aware.rpc("SendMessage", { message: userMessage("hi") });
  expect([artifactText(result.task), headers.get("a2a-extensions")]).toEqual([uri, uri]);
});

test("an error in the author's route gives the caller only its id", async () => {
  const { alice } = await startAgent({ route: () => Promise.reject(new Error("internal detail")) });
  const { error } = await alice.rpc("SendMessage", { message: userMessage("hi") });
  expect(error).toMatchObject({ code: -32603, message: expect.stringMatching(/error id [\da-f-]{36}/) });
  expect(JSON.stringify(error)).not.toContain("internal detail");
});

test("an agent without the older versions neither lists nor serves them", async () => {
  const { alice, url } = await startAgent({ olderVersions: false });
  const { error } = await alice.rpc("tasks/get", { id: "x" }, { headers: { "a2a-version": "0.3" } });
  expect(error.code).toBe(-32009);
  const card: any = await (await fetch(`${url}.well-known/agent-card.json`)).json();
  expect(card.supportedInterfaces.map(({ protocolVersion }: any) => protocolVersion)).toEqual(["1.0", "1.0"]);
});

test.each(["fail", "reject", "needInput"] as const)(
  "a task fails when its handler does not return %s()",
  async (end) => {
    const forgetful = (task: TaskContext) => {
      task[end]("No");
      return "Done";
    };
    const { alice } = await startAgent({ skills: { main: skill({ description: "Forgets", run: forgetful }) } });
    const { status, artifacts } = await alice.send("hi");
    expect([status.state, artifacts]).toEqual(["TASK_STATE_FAILED", undefined]);
  },
);
