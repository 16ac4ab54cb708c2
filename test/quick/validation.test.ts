// What a person is told of a bad value, and the requests that say what their sender was shown.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { z } from "zod";
import { fieldIssuesOf, inPlainWords } from "../../model/text/validation.js";
import { findVersion, insertVersion } from "../../store/versions.js";
import { openCodeDesk } from "../support/code-desk.js";
import { openDesk, type Desk } from "../support/desk.js";

function problems(schema: z.ZodType, value: unknown) {
  const { error } = z.object({ a: schema }).safeParse({ a: value }, inPlainWords);
  return fieldIssuesOf(error).map(({ path, message }) => `${path}: ${message}`);
}

const step = z.union([z.object({ weight: z.int().max(100) }), z.object({ pause: z.string(), note: z.string() })]);
const tagged = z.discriminatedUnion("kind", [z.object({ kind: z.literal("x") }), z.object({ kind: z.literal("y") })]);

test.each<[string, z.ZodType, unknown]>([
  ["a: is required", z.string(), undefined],
  ["a: is required", z.enum(["x", "y"]), undefined],
  ["a: must be a number", z.number(), "many"],
  ["a: must be a whole number", z.int(), 1.5],
  ["a: must be more than 0", z.number().positive(), 0],
  ["a: must be at most 5", z.number().max(5), 6],
  ["a: must not be empty", z.string().min(1), ""],
  ["a: must have at most 2 characters", z.string().max(2), "hunter2"],
  ["a: must have at least 1 item", z.array(z.string()).min(1), []],
  ['a: must be "x", "y" or "z"', z.enum(["x", "y", "z"]), "w"],
  ["a: must be an email address", z.email(), "w"],
  ['a: must start with "sk_"', z.string().startsWith("sk_"), "w"],
  ["a: is not in the form that is expected, which is the regular expression /^x$/", z.string().regex(/^x$/), "w"],
  ["a: in our own words", z.string().regex(/^x$/, "in our own words"), "w"],
  ["a: is not allowed", z.string().refine(() => false), "w"],
  ["a: must be a number or text", z.union([z.number(), z.string()]), true],
  ["a.weight: must be a number", step, { weight: "half" }],
  ["a: our union", z.union(step.options, "our union"), { weight: "half" }],
  ['a.kind: must be "x" or "y"', tagged, { kind: "w" }],
  ["a.sise: unknown field; the fields are size", z.strictObject({ size: z.int().optional() }), { sise: 1 }],
  ["a.UP: must be in lower case", z.record(z.string().lowercase(), z.int()), { UP: 1 }],
])("%s", (message, schema, value) => {
  expect(problems(schema, value)).toEqual([message]);
});

describe("through the API", () => {
  let desk: Desk;
  beforeAll(async () => void (desk = await openDesk()));
  afterAll(() => desk.close());

  test("each problem comes with its path", async () => {
    const { path } = await desk.deployedStack();
    const { body } = await desk.send("admin", `PATCH ${path}`, { approvers: 0, window: { cron: "0 2 * * *" } });
    expect(body.issues).toEqual([
      { path: "approvers", message: "must be at least 1" },
      { path: "window.minutes", message: "is required" },
    ]);
  });

  test("a request for a new stack is refused once another has asked for that name", async () => {
    const request = { operation: "up", program: "site", ifRevision: "none" };
    const ask = () => desk.send("admin", "POST /v1/stacks/shop/fresh/deployments", request);
    const answers = await Promise.all([ask(), ask()]);
    expect(answers.map(({ status }) => status).sort()).toEqual([202, 409]);
    const { id } = answers.find(({ status }) => status === 202).body;
    expect(await desk.carryOut(id)).toMatchObject({ status: "succeeded" });
    expect((await ask()).body).toMatchObject({ code: "superseded", detail: "There is already a stack shop/fresh." });
    await desk.ask("admin", `POST /v1/deployments/${id}/retry`);
  });

  test("settings are saved only over the values that were shown, and saving twice is harmless", async () => {
    const { path } = await desk.deployedStack();
    await desk.ask("admin", `PATCH ${path}`, { approvers: 3, labels: { "a.b": "theirs" } });
    const patch = { approvers: 2, pinned: true, labels: { "a.b": "mine" } };
    const save = (ifSettings: object) => desk.send("admin", `PATCH ${path}`, { ...patch, ifSettings });

    const refused = await save({ approvers: 1, pinned: false, "labels.a.b": null });
    expect(refused).toMatchObject({ status: 409, body: { issues: [{ path: "approvers" }, { path: "labels.a.b" }] } });
    expect((await desk.ask("admin", `GET ${path}`)).settings).toMatchObject({ approvers: 3, pinned: false });
    expect((await save({ aprovers: 3 })).status).toBe(400);

    const shown = { approvers: 3, pinned: false, "labels.a.b": "theirs" };
    expect([(await save(shown)).status, (await save(shown)).status]).toEqual([200, 200]);
  });
});

test("the start of a version's ID names it, unless another version starts alike", async () => {
  const desk = await openCodeDesk();
  await desk.up("a");
  await desk.deployedStack();
  const v2 = await desk.release("v2");
  const short = v2.slice("ver_".length, "ver_".length + 8);

  for (const ref of [short, `ver_${short}`])
    expect((await desk.ask(`GET /v1/programs/app/versions/${ref}`)).id).toBe(v2);
  expect((await desk.up("b", { version: short })).version).toBe(v2);
  expect(await desk.fleet(`version=${short}`)).toEqual({ b: v2 });
  // As a whole ID does, it leaves out the stacks of other programs.
  const rollout = await desk.ask("POST /v1/rollouts", { project: "shop", version: short, dryRun: true });
  expect(rollout.version).toBe(v2);
  expect((await desk.send(`GET /v1/programs/site/versions/${short}`)).body.detail).toContain('a version of "app"');

  const { n, ...row } = await findVersion(desk.db, v2);
  await insertVersion(desk.db, { ...row, id: v2.slice(0, -1) + (v2.endsWith("0") ? "1" : "0") });
  const { body } = await desk.send("POST /v1/stacks/shop/a/deployments", { operation: "up", version: short });
  expect(body).toMatchObject({ code: "unknown_version", detail: expect.stringContaining("Several versions") });
  expect((await desk.ask(`GET /v1/programs/app/versions/${v2}`)).id).toBe(v2);
});
