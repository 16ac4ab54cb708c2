// A rollout that retries failed updates.
import { afterEach, beforeEach, expect, test } from "vitest";
import { failure } from "../../../model/deployments/status.js";
import { beginDeployment } from "../../../service/deployments/begin.js";
import { finishDeployment } from "../../../service/deployments/finish.js";
import { pruneBefore } from "../../../service/deployments/retention.js";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { openDesk, type Desk } from "../../support/desk.js";
import { driverOf } from "../../support/rollout-desk.js";

let desk: Desk;
beforeEach(async () => {
  desk = await openDesk({ eu: { scopes: ["read", "deploy"], selector: "region=eu" } });
});
afterEach(() => desk.close());

const denied = failure("resource_failed", "access is denied");
const full = failure("resource_failed", "the disk is full");
const up = (title?: string, more: object = {}) => ({ operation: "up", program: "site", set: { title }, ...more });
const destroy = { operation: "destroy" };

const queue = async (stack: string, request: object): Promise<string> =>
  (await desk.ask("admin", `POST /v1/stacks/shop/${stack}/deployments`, request)).id;
const run = async (stack: string, request: object, error = null as typeof denied | null) =>
  desk.carryOut(await queue(stack, request), error);
const stackOf = (stack: string) => desk.ask("admin", `GET /v1/stacks/shop/${stack}`);

/** It fails before it applies, so the stack does not remember the request. */
async function failEarly(id: string, error = denied) {
  await beginDeployment(desk.service, id, false);
  await finishDeployment(desk.service, id, error);
  return desk.ask("admin", `GET /v1/deployments/${id}`);
}

async function retry(request: object = { failed: true }, token = "admin") {
  return driverOf(desk, (await desk.ask(token, "POST /v1/rollouts", request)).id);
}
const results = async (rollout: ReturnType<typeof driverOf>) =>
  Object.fromEntries((await rollout.members()).map(({ stack, status, error }) => [stack, error ?? status]));

test("each stack of a cause gets the version and values that its own failed deployment asked for", async () => {
  await run("early", up("old"));
  const early = await failEarly(await queue("early", up("wanted", { secrets: { key: "new" }, targets: ["**::db"] })));
  await failEarly(await queue("first", up("first", { labels: { tier: "free" } })));
  await desk.ask("admin", "PATCH /v1/stacks/shop/first", { labels: { tier: "paid" } });
  await run("late", up("late"), denied);
  await run("other", up("other"), full);
  writeFileSync(join(desk.dir, "programs", "site", "Main.yaml"), "outputs: {}\n");
  expect((await run("newer", up())).version).not.toBe(early.version);

  const rollout = await retry({ cause: early.cause });
  expect(await rollout.read()).toMatchObject({ title: "Retry 3 stacks", plan: { failed: true, cause: early.cause } });
  await rollout.advance();
  const [{ deploymentId }] = await rollout.members();
  expect((await desk.ask("admin", `GET /v1/deployments/${deploymentId}`)).request).toMatchObject(early.request);
  for (const stack of ["early", "first", "late"]) await rollout.end(stack);

  const { version } = early;
  expect(await stackOf("early")).toMatchObject({ version, inputs: { title: "wanted" }, secrets: { key: "[secret]" } });
  expect(await stackOf("first")).toMatchObject({ version, inputs: { title: "first" }, labels: { tier: "paid" } });
  expect(await stackOf("late")).toMatchObject({ version, inputs: { title: "late" }, failure: null });
  expect((await desk.ask("admin", "GET /v1/failures")).items).toMatchObject([{ message: full.message }]);
  expect((await desk.send("admin", `POST /v1/rollouts/${rollout.id}/rollback`)).body.detail).toContain("only retries");
});

test("a failed destroy is retried only as a destroy, and a failed up only as an up", async () => {
  for (const stack of ["a", "b", "c"]) {
    await run(stack, up());
    await run(stack, destroy, denied);
  }
  await run("kept", up(), denied);
  const separately = expect.stringContaining("separately");
  const ups = await retry();
  expect(await results(ups)).toEqual({ kept: "pending", a: separately, b: separately, c: separately });

  const request = { failed: true, operation: "destroy" };
  expect((await desk.send("admin", "POST /v1/rollouts", request)).body.code).toBe("confirmation_required");
  const { confirmation, leftOut } = await desk.ask("admin", "POST /v1/rollouts/proposal", request);
  expect(leftOut).toEqual([{ stack: "shop/kept", reason: separately }]);
  const destroys = await retry({ ...request, ...confirmation });
  await destroys.advance();
  await ups.advance();
  const { items } = await desk.ask("admin", "GET /v1/deployments?status=queued");
  const queued = items.map(({ stack, operation }) => `${operation} ${stack}`);
  expect(queued.sort()).toEqual(["destroy a", "destroy b", "destroy c", "up kept"]);
});

test("sent twice it acts once, and one stack that fails again stops no other", async () => {
  for (const stack of ["a", "b"]) await run(stack, up(), denied);
  const request = { failed: true, maxParallel: 1 };
  const answers = await Promise.all([0, 1].map(() => desk.send("admin", "POST /v1/rollouts", request)));
  const [first, second] = answers.sort((a, b) => a.status - b.status);
  expect([first.status, second.status]).toEqual([202, 409]);
  expect(second.body.detail).toContain(`${first.body.id} is retrying it already`);

  const rollout = driverOf(desk, first.body.id);
  await rollout.advance();
  await rollout.end("a", denied);
  await rollout.end("b");
  expect(await results(rollout)).toEqual({ a: denied.message, b: "succeeded" });

  // The rollout's own retry, and a new rollout, both get past the try that has failed.
  await desk.ask("admin", `POST /v1/rollouts/${rollout.id}/retry`);
  await rollout.advance();
  await rollout.end("a", denied);
  const again = await retry();
  await again.advance();
  await again.end("a");
  expect((await desk.send("admin", "POST /v1/rollouts", request)).body.detail).toContain("No stack");
});

test("it leaves a stack that has moved on, whether before the request or before the stack's turn", async () => {
  const stacks = ["fixed", "queued", "doomed", "remade", "relabelled", "again", "same"];
  const labels = { tier: "free" };
  const shown = [];
  for (const stack of stacks) shown.push((await run(stack, up("old", { labels }), denied)).id);
  await run("again", up("unseen"), denied);
  await run("unseen", up("unseen", { labels }), denied);
  const waiting = await queue("queued", up("newer"));

  const rollout = await retry({ failed: true, selector: "tier=free", deployments: shown });
  const fixed = await run("fixed", up("newer"));
  const doomed = await run("doomed", destroy, denied);
  await desk.destroy(await queue("remade", destroy));
  await run("remade", up("new", { labels }), denied);
  await desk.ask("admin", "PATCH /v1/stacks/shop/relabelled", { labels: { tier: "paid" } });
  await rollout.advance();
  expect(await results(rollout)).toEqual({
    again: "It has changed since its failure was shown.",
    queued: expect.stringContaining(waiting),
    fixed: expect.stringContaining(fixed.id),
    doomed: expect.stringContaining(doomed.id),
    remade: expect.stringContaining("destroyed"),
    relabelled: expect.stringContaining("tier=free"),
    same: "running",
  });
});

test("it takes over from a rollout whose last try failed early, but not while that still means to try", async () => {
  await run("a", up());
  const first = await retry({ project: "shop", set: { title: "new" } });
  await first.advance();
  await first.end("a", failure("resource_failed", "429 Too Many Requests"));
  expect((await desk.send("admin", "POST /v1/rollouts", { failed: true })).body.detail).toContain(first.id);

  await desk.db.updateTable("members").set({ throttled_until: 0 }).execute();
  await first.advance();
  await failEarly((await first.members())[0].deploymentId);
  await first.advance();
  const second = await retry();
  await second.advance();
  expect(await results(second)).toEqual({ a: "running" });
});

test("it does not ship a change whose rollout has been rolled back, even to a stack that never got it", async () => {
  for (const stack of ["a", "b"]) await run(stack, up());
  const bad = await retry({ project: "shop", set: { title: "bad" } });
  await bad.advance();
  await failEarly((await bad.members())[1].deploymentId);
  await bad.end("a");

  const before = await retry();
  const rollback = await desk.ask("admin", `POST /v1/rollouts/${bad.id}/rollback`);
  await before.advance();
  expect(await results(before)).toEqual({ b: expect.stringContaining(`rolled back, by ${rollback.id}`) });
  expect((await desk.send("admin", "POST /v1/rollouts", { failed: true })).body.detail).toContain(rollback.id);
});

test("it takes only the caller's stacks, and says why it cannot take a pruned request", async () => {
  await run("pruned", up("a", { labels: { region: "eu" } }), denied);
  await pruneBefore(desk.db, Date.now() + 1);
  const own = await run("own", up("a", { labels: { region: "eu" } }), denied);
  const hidden = await run("hidden", up(), denied);
  const answer = await desk.send("eu", "POST /v1/rollouts", { failed: true, deployments: [hidden.id] });
  expect([answer.status, answer.body.detail]).toEqual([400, expect.not.stringContaining("hidden")]);
  expect(await results(await retry({ cause: own.cause }, "eu"))).toEqual({
    own: "pending",
    pruned: "Its request is no longer on record.",
  });
});

test.for([{ set: { title: "x" } }, { version: "latest" }, { operation: "refresh" }, { stacks: ["shop/typo"] }])(
  "a retry with %j is refused",
  async (more) => {
    await run("a", up(), denied);
    expect((await desk.send("admin", "POST /v1/rollouts", { failed: true, ...more })).status).toBe(400);
  },
);

test("however many stacks it has changed, it does not offer the rollback that it would refuse", async () => {
  // From 20 changed stacks on, a rollout's page no longer looks at each one's way back.
  const stacks = Array.from({ length: 20 }, (_, index) => `s${index}`);
  for (const stack of stacks) await run(stack, up(), denied);
  const rollout = await retry({ failed: true, maxParallel: stacks.length });
  await rollout.advance();
  for (const { deploymentId } of await rollout.members()) await desk.carryOut(deploymentId);
  await rollout.advance();
  expect(await rollout.read()).toMatchObject({ status: "succeeded", offers: [] });
});
