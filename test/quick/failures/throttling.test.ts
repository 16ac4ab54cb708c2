// A rollout under a provider's rate limit. The clock is set by hand.
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { failure } from "../../../model/deployments/status.js";
import { recordOrphans } from "../../../service/orphans/record.js";
import { withDeployment } from "../../../store/deployments.js";
import { openDesk, type Desk } from "../../support/desk.js";
import { driverOf } from "../../support/rollout-desk.js";

let desk: Desk;
beforeEach(async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  desk = await openDesk();
});
afterEach(async () => {
  vi.useRealTimers();
  await desk.close();
});

const URN = "urn:pulumi:s1::shop::aws:iam/role:Role::app";
const failureOf = (...messages: string[]) => ({
  ...failure("resource_failed", messages[0]),
  resources: messages.map((message, index) => ({ urn: URN + index, message })),
});
const throttled = failureOf("api error Throttling: Rate exceeded");
const pass = (ms: number) => vi.setSystemTime(Date.now() + ms);

async function start(stacks: number, plan: object = {}) {
  for (let count = 0; count < stacks; count++) await desk.deployedStack();
  const { id } = await desk.ask("admin", "POST /v1/rollouts", { project: "shop", set: { title: "new" }, ...plan });
  const rollout = driverOf(desk, id);
  await rollout.advance();
  return rollout;
}

test("it slows down, says why, tries the stack again when its timer fires, and speeds up", async () => {
  const rollout = await start(9, { maxParallel: 4 });
  const sleepMs = await rollout.end("s1", throttled);
  expect(sleepMs).toBeGreaterThanOrEqual(30_000);
  expect(sleepMs).toBeLessThanOrEqual(37_500);
  expect(await rollout.running()).toEqual(["s2", "s3", "s4"]);
  const until = new Date(Date.now() + sleepMs).toISOString();
  expect(await rollout.read()).toMatchObject({
    status: "running",
    counts: { failed: 0, pending: 6 },
    wait: null,
    waitingFor: [
      "The rollout has slowed from 4 stacks at once to 2, because of a provider's rate limit",
      `shop/s1 waits until ${until}, because of a provider's rate limit. That will be try 2 of 6`,
    ],
  });

  await rollout.end("s2");
  expect(await rollout.running()).toEqual(["s3", "s4"]);
  await rollout.end("s3");
  expect(await rollout.running()).toEqual(["s4", "s5", "s6"]);
  pass(sleepMs);
  await rollout.advance();
  expect(await rollout.running()).toEqual(["s1", "s4", "s5", "s6"]);
  for (const stack of ["s1", "s4", "s5", "s6", "s7", "s8", "s9"]) await rollout.end(stack);
  expect(await rollout.read()).toMatchObject({ status: "succeeded", counts: { succeeded: 9 } });
});

test("a stack that is throttled every time holds back the others, and fails at the limit", async () => {
  const rollout = await start(3, { maxParallel: 1 });
  const pauses: number[] = [];
  for (let tries = 1; tries < 6; tries++) {
    pauses.push(await rollout.end("s1", throttled));
    expect(await rollout.running()).toEqual([]);
    pass(pauses.at(-1));
    await rollout.advance();
  }
  expect(pauses.map((ms) => Math.floor(Math.log2(ms / 30_000)))).toEqual([0, 1, 2, 3, 4]);
  await rollout.end("s1", throttled);
  expect(await rollout.read()).toMatchObject({ status: "halted", counts: { failed: 1, pending: 2 } });

  // A person's retry gives it all its tries anew.
  await desk.ask("admin", `POST /v1/rollouts/${rollout.id}/retry`);
  await rollout.advance();
  await rollout.end("s1", throttled);
  expect((await rollout.read()).waitingFor).toEqual([expect.stringContaining("try 2 of 6")]);
});

test("the next wave waits for a throttled canary, and a rollback undoes what its first try changed", async () => {
  const rollout = await start(2, { waves: [1] });
  await rollout.end("s1", throttled);
  expect(await rollout.running()).toEqual([]);
  await desk.ask("admin", `POST /v1/rollouts/${rollout.id}/pause`);
  const rollback = driverOf(desk, (await desk.ask("admin", `POST /v1/rollouts/${rollout.id}/rollback`)).id);
  await rollback.advance();
  await rollback.end("s1");
  expect((await desk.ask("admin", "GET /v1/stacks/shop/s1")).inputs).toEqual({});
});

test("the next try does not undo what somebody has deployed meanwhile", async () => {
  const rollout = await start(1);
  const sleepMs = await rollout.end("s1", throttled);
  const own = { operation: "up", set: { title: "mine" } };
  await desk.carryOut((await desk.ask("admin", "POST /v1/stacks/shop/s1/deployments", own)).id);
  pass(sleepMs);
  await rollout.advance();
  expect(await rollout.members()).toMatchObject([{ status: "skipped" }]);
});

test.for([
  ["another resource has failed too", failureOf(throttled.message, "access is denied"), {}],
  ["a setting is only named after throttling", failureOf("throttling_burst_limit must be at least 0"), {}],
  ["a health gate has quoted it", failure("unhealthy", "the probe got 429 Too Many Requests"), {}],
  ["the engine left something pending", throttled, { clean: false }],
] as const)("it is a failure if %s", async ([, error, ending]) => {
  const rollout = await start(1);
  await rollout.end("s1", error, ending);
  expect((await rollout.read()).status).toBe("failed");
});

test.for([
  [{ attempts: 1, repeatable: false }, "failed"],
  [{ attempts: 1, repeatable: true }, "pending"],
  [{ attempts: 0, repeatable: false }, "pending"],
] as const)("after a hook with %j, a throttled stack is %s", async ([hook, status]) => {
  const rollout = await start(1);
  const [{ deploymentId }] = await rollout.members();
  await desk.carryOut(deploymentId, throttled);
  await desk.db
    .updateTable("deployments")
    .set({ hooks: [hook] })
    .where("id", "=", deploymentId)
    .execute();
  await rollout.advance();
  expect(await rollout.members()).toMatchObject([{ status }]);
});

test("it is a failure if a create was cut off, or the rollout has been cancelled", async () => {
  const rollout = await start(2, { maxFailures: 2 });
  const [first, second] = await rollout.members();
  await desk.carryOut(first.deploymentId, throttled);
  await withDeployment(desk.db, first.deploymentId, (trx, row) =>
    recordOrphans(trx, row, [{ resource: { urn: URN } }]),
  );
  await rollout.advance();
  await desk.carryOut(second.deploymentId, throttled);
  await desk.ask("admin", `POST /v1/rollouts/${rollout.id}/cancel`);
  await rollout.advance();
  expect((await rollout.read()).counts).toMatchObject({ failed: 2, pending: 0 });
});
