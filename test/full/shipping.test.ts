// Which version each deployment gets: rollouts, promotion, rollbacks, retries, blocks and pins.
// versions.test.ts shows that Pulumi then runs that code.
import { describe, expect, test } from "vitest";
import { failure } from "../../model/deployments/status.js";
import { beginDeployment } from "../../service/deployments/begin.js";
import { advanceRollout } from "../../service/rollouts/advance.js";
import { submitDriftCheck } from "../../service/stacks/drift.js";
import { changeOf } from "../support/changes.js";
import { openCodeDesk, type CodeDesk } from "../support/code-desk.js";
import { appModule, writeFiles } from "../support/git.js";

const broke = failure("resource_failed", "planned");
const code = async (answer: Promise<{ body: { code: string } }>) => (await answer).body.code;
const deploy = (desk: CodeDesk, name: string, request: object) =>
  desk.send(`POST /v1/stacks/shop/${name}/deployments`, { operation: "up", ...request });
const current = async (desk: CodeDesk) => (await desk.versions()).find((version) => version.current).id;
const start = async (desk: CodeDesk, plan: object) => (await desk.ask("POST /v1/rollouts", plan)).id;
const block = (desk: CodeDesk, ref: string) =>
  desk.ask(`POST /v1/programs/app/versions/${ref}/block`, { reason: "It loses data" });

async function fleetOfThree(source?: object) {
  const desk = await openCodeDesk(source);
  for (const name of ["a", "b", "c"]) await desk.up(name, { inputs: { seats: 1 } });
  return desk;
}

describe("a rollout of code", () => {
  test("gives a signup and a change of seats no new code while its canary runs, and then promotes", async () => {
    const desk = await fleetOfThree();
    const { v1 } = desk;
    const v2 = await desk.release("v2");
    const id = await start(desk, { version: "v2", waves: [1, "100%"], approveWaves: true, promote: true });
    expect(await desk.runRollout(id)).toMatchObject({ status: "awaiting_approval", version: v2 });
    await desk.up("signup");
    await desk.up("b", { set: { seats: 5 } });
    await desk.up("a", { set: { seats: 5 } });
    expect(await desk.fleet()).toEqual({ a: v2, b: v1, c: v1, signup: v1 });

    // The tag is moved between the waves.
    await desk.release("v3");
    desk.repo.git("tag", "--force", "v2");
    await desk.ask(`POST /v1/rollouts/${id}/approve`);
    expect(await desk.runRollout(id)).toMatchObject({ status: "succeeded" });
    await desk.up("later");
    expect(await desk.fleet(`version=${v2}`)).toEqual({ a: v2, b: v2, c: v2, later: v2 });
    expect(await desk.fleet("behind=true")).toEqual({ signup: v1 });
    expect(await desk.fleet("version=v1")).toEqual({ signup: v1 });
  });

  test("from a folder that follows is fixed to one version, whatever is saved between its waves", async () => {
    const desk = await fleetOfThree({ folder: true, follow: true });
    writeFiles(desk.repo.dir, { "programs/app.ts": appModule("v2") });
    const id = await start(desk, { project: "shop", waves: [1, "100%"], approveWaves: true });
    const { version } = await desk.runRollout(id);
    writeFiles(desk.repo.dir, { "programs/app.ts": appModule("v3") });
    await desk.ask(`POST /v1/rollouts/${id}/approve`);
    await desk.runRollout(id);
    expect(version).not.toBe(desk.v1);
    expect(await desk.fleet()).toEqual({ a: version, b: version, c: version });
  });

  test("that names no version leaves each stack on its own", async () => {
    const desk = await fleetOfThree();
    const v2 = await desk.release("v2");
    await desk.up("b", { version: "v2" });
    await desk.runRollout(await start(desk, { project: "shop", set: { seats: 2 } }));
    expect(await desk.fleet()).toEqual({ a: desk.v1, b: v2, c: desk.v1 });
  });

  test("is refused before its first wave if the new schema refuses any member's inputs", async () => {
    const desk = await fleetOfThree();
    await desk.up("c", { set: { seats: 50 } });
    await desk.release("v2", { inputs: "seats: z.number().max(10), region: z.string().optional()" });
    const { status, body } = await desk.send("POST /v1/rollouts", { version: "v2", waves: [1, "100%"] });
    expect([status, body.code]).toEqual([400, "invalid_inputs"]);
    expect(body.detail).toMatch(/shop\/c.*seats/s);
    expect((await desk.ask("GET /v1/rollouts")).items).toEqual([]);

    // A field of the new version is unknown to a stack that stays on the old one.
    expect(await code(deploy(desk, "a", { set: { region: "eu" } }))).toBe("invalid_inputs");
    expect((await deploy(desk, "a", { set: { region: "eu" }, version: "v2" })).status).toBe(202);
    expect((await desk.ask("GET /v1/programs/app?version=v2")).inputs.properties).toHaveProperty("region");
    expect((await desk.ask("GET /v1/programs/app")).inputs.properties).not.toHaveProperty("region");
  });

  test("that halts promotes nothing, and its rollback restores code and inputs", async () => {
    const desk = await fleetOfThree();
    const v2 = await desk.release("v2", { inputs: "region: z.string()" });
    const id = await start(desk, { version: "v2", set: { region: "eu" }, waves: [1, 2, "100%"], promote: true });
    expect(await desk.runRollout(id, ["b"])).toMatchObject({ status: "halted" });
    expect(await desk.fleet()).toEqual({ a: v2, b: v2, c: desk.v1 });
    expect(await current(desk)).toBe(desk.v1);

    const back = await desk.ask(`POST /v1/rollouts/${id}/rollback`);
    expect(await desk.runRollout(back.id)).toMatchObject({ status: "succeeded" });
    for (const name of ["a", "b", "c"]) {
      const { version, inputs } = await desk.stack(name);
      expect([name, version, inputs]).toEqual([name, desk.v1, { seats: 1 }]);
    }
  });

  test("that is rolled back after it has promoted gives new stacks the earlier version again", async () => {
    const desk = await fleetOfThree();
    const v2 = await desk.release("v2");
    const id = await start(desk, { version: "v2", promote: true });
    await desk.runRollout(id);
    expect(await current(desk)).toBe(v2);
    const v3 = await desk.release("v3");
    await desk.up("c", { version: "v3" });
    await desk.runRollout((await desk.ask(`POST /v1/rollouts/${id}/rollback`)).id);
    expect(await current(desk)).toBe(desk.v1);
    expect(await desk.fleet()).toEqual({ a: desk.v1, b: desk.v1, c: v3 });
  });

  test("passes over a pinned stack, even one that is pinned after the start", async () => {
    const desk = await fleetOfThree();
    const v2 = await desk.release("v2");
    await desk.ask("PATCH /v1/stacks/shop/b", { pinned: true });
    const id = await start(desk, { version: "v2" });
    await desk.ask("PATCH /v1/stacks/shop/c", { pinned: true });
    expect(await desk.runRollout(id)).toMatchObject({ status: "succeeded", counts: { succeeded: 1, skipped: 2 } });
    expect(await desk.fleet()).toEqual({ a: v2, b: desk.v1, c: desk.v1 });
    expect((await desk.up("b", { version: "v2" })).version).toBe(v2);
  });

  test("with a tag that two programs have asks which is meant", async () => {
    const desk = await fleetOfThree();
    desk.repo.commit({ "programs/other.ts": appModule("v1", { name: "other" }) });
    const v2 = await desk.release("v2");
    await desk.up("d", { program: "other" });
    const { body } = await desk.send("POST /v1/rollouts", { version: "v2" });
    expect(body.detail).toMatch(/app, other\. Say which program you mean/);
    const { versions } = await desk.ask("POST /v1/rollouts", { version: "v2", project: "shop", dryRun: true });
    expect(versions).toEqual({ app: v2, other: (await desk.stack("d")).version });
  });
});

describe("a stack", () => {
  test("is rolled back by hand to its last good code and inputs, or to a named up", async () => {
    const desk = await openCodeDesk();
    const first = await desk.up("a", { inputs: { seats: 1 } });
    expect(await code(desk.send("POST /v1/stacks/shop/a/rollback"))).toBe("wrong_status");
    const v2 = await desk.release("v2", { inputs: "region: z.string()" });
    await desk.up("a", { version: "v2", set: { region: "eu" } });
    await desk.release("v3", { inputs: "region: z.string()" });
    const failed = await desk.up("a", { version: "v3", set: { seats: 3 } }, broke);
    const rollBack = async (body?: object) => {
      await desk.carryOut((await desk.ask("POST /v1/stacks/shop/a/rollback", body)).id);
      const { version, inputs } = await desk.stack("a");
      return [version, inputs];
    };
    expect(await rollBack()).toEqual([v2, { seats: 1, region: "eu" }]);
    expect(await rollBack({ to: first.id })).toEqual([desk.v1, { seats: 1 }]);
    expect(await code(desk.send("POST /v1/stacks/shop/a/rollback", { to: failed.id }))).toBe("wrong_status");
    const other = await desk.up("b");
    expect(await code(desk.send("POST /v1/stacks/shop/a/rollback", { to: other.id }))).toBe("invalid_request");
  });

  test("goes back past an up that changed nothing", async () => {
    const desk = await openCodeDesk();
    await desk.up("a");
    await desk.release("v2");
    await desk.up("a", { version: "v2" });
    await desk.up("a");
    expect((await desk.ask("POST /v1/stacks/shop/a/rollback")).version).toBe(desk.v1);
  });

  test("is rolled back after a failure to code and inputs together", async () => {
    const desk = await openCodeDesk();
    await desk.up("a", { inputs: { seats: 1 } });
    await desk.release("v2", { inputs: "region: z.string()" });
    const failed = await desk.up("a", { version: "v2", set: { region: "eu" }, rollbackOnFailure: true }, broke);
    await desk.carryOut(failed.rollback_id);
    const { version, inputs } = await desk.stack("a");
    expect([version, inputs]).toEqual([desk.v1, { seats: 1 }]);
  });

  test("keeps the version of the up ahead of it in the queue, and is not moved by a preview", async () => {
    const desk = await openCodeDesk();
    await desk.up("a");
    const v2 = await desk.release("v2");
    await desk.up("a", { operation: "preview", version: "v2" });
    expect(await desk.fleet()).toEqual({ a: desk.v1 });
    const queued = [await desk.submit("a", { version: "v2" }), await desk.submit("a", { set: { seats: 2 } })];
    for (const { id } of queued) expect((await desk.carryOut(id)).version).toBe(v2);
  });

  test("has its drift repaired with its own version, though its folder follows and has changed", async () => {
    const desk = await openCodeDesk({ folder: true, follow: true });
    await desk.up("a");
    await desk.ask("PATCH /v1/stacks/shop/a", { drift: { cron: "@daily", repair: true } });
    writeFiles(desk.repo.dir, { "programs/app.ts": appModule("v2") });
    await submitDriftCheck(desk.service, "shop/a");
    const planned = [changeOf("update", "main")];
    const check = await desk.carryOut((await desk.stack("a")).lastDeployment.id, null, { planned });
    expect(await desk.carryOut(check.repair_id)).toMatchObject({ status: "succeeded", version: desk.v1 });
  });
});

test("a retry runs the same request and version, though the branch has moved", async () => {
  const desk = await openCodeDesk();
  await desk.up("a");
  const v2 = await desk.release("v2");
  const failed = await desk.up("a", { version: "main", set: { seats: 7 }, refresh: false }, broke);
  await desk.release("v3");
  await desk.up("b", { version: "main" });
  const again = await desk.ask(`POST /v1/deployments/${failed.id}/retry`);
  expect(await code(desk.send(`POST /v1/deployments/${again.id}/retry`))).toBe("wrong_status");
  expect(await desk.carryOut(again.id)).toMatchObject({ version: v2, options: failed.options });
  expect(await desk.stack("a")).toMatchObject({ version: v2, inputs: { seats: 7 } });
});

test("no stack moves to a blocked version by any way, and one that runs it can still be changed", async () => {
  const desk = await fleetOfThree();
  const v2 = await desk.release("v2");
  const onIt = await desk.up("a", { version: "v2" });
  await desk.up("d", { version: "v2" });
  await desk.up("d", { version: "v1" });
  const left = await desk.ask(`POST /v1/deployments/${(await desk.submit("d", { version: "v2" })).id}/cancel`);
  const queued = await desk.submit("b", { version: "v2" });
  const rollout = await start(desk, { version: "v2", promote: true });
  expect(await block(desk, "v2")).toMatchObject({ id: v2, blocked: true, block: { by: "admin" }, stacks: 1 });

  const refused = await deploy(desk, "c", { version: "v2" });
  expect(refused).toMatchObject({ status: 409, body: { code: "version_blocked" } });
  expect(refused.body.detail).toContain("blocked by admin: It loses data");
  for (const [route, body] of [
    ["POST /v1/rollouts", { version: "v2" }],
    ["POST /v1/programs/app/versions/v2/promote"],
    [`POST /v1/deployments/${left.id}/retry`],
    ["POST /v1/stacks/shop/d/rollback"],
  ] as [string, object?][]) {
    expect([route, await code(desk.send(route, body))]).toEqual([route, "version_blocked"]);
  }
  expect(await beginDeployment(desk.service, queued.id, false)).toBeNull();
  expect((await desk.runRollout(rollout)).status).toBe("failed");
  expect(await desk.fleet(`version=${v2}`)).toEqual({ a: v2 });

  expect(await desk.up("a", { set: { seats: 2 } })).toMatchObject({ status: "succeeded", version: onIt.version });
  expect((await deploy(desk, "c", { operation: "preview", version: "v2" })).status).toBe(202);
  await desk.ask("POST /v1/programs/app/versions/v2/unblock");
  expect(await desk.ask("POST /v1/programs/app/versions/v2/promote")).toMatchObject({ current: true, blocked: false });
});

describe("a source's stored plan", () => {
  const rollouts = async (desk: CodeDesk) => (await desk.ask("GET /v1/rollouts")).items;

  test("starts one rollout for each new version, and a rollback holds against the next poll", async () => {
    const desk = await fleetOfThree({ rollout: { waves: [1, "100%"] } });
    const v2 = await desk.release("v2");
    await desk.sync();
    const [first, ...others] = await rollouts(desk);
    expect([first, others]).toMatchObject([{ version: v2, requestedBy: "source platform" }, []]);
    await desk.runRollout(first.id);
    expect(await current(desk)).toBe(v2);

    await desk.runRollout((await desk.ask(`POST /v1/rollouts/${first.id}/rollback`)).id);
    desk.repo.commit({ "README.md": "Only words\n" });
    await desk.sync();
    expect(await rollouts(desk)).toHaveLength(2);
    expect([await current(desk), await desk.fleet("behind=true")]).toEqual([desk.v1, {}]);

    const v3 = await desk.release("v3");
    await desk.runRollout((await rollouts(desk))[0].id);
    expect(await desk.fleet()).toEqual({ a: v3, b: v3, c: v3 });
  });

  test("lets a newer version take the place of a rollout under way, and says why it refuses one", async () => {
    const desk = await fleetOfThree({ rollout: { waves: [1, "100%"], approveWaves: true } });
    await desk.release("v2");
    const [{ id }] = await rollouts(desk);
    await desk.runRollout(id);
    const v3 = await desk.release("v3");
    await advanceRollout(desk.service, id);
    expect(await rollouts(desk)).toMatchObject([{ version: v3 }, { id, status: "cancelled" }]);

    await desk.release("v4", { inputs: "region: z.string()" });
    expect((await desk.sync()).programs[0].rolloutError).toMatch(/shop\/a.*region/s);
    expect(await rollouts(desk)).toHaveLength(2);
  });
});
