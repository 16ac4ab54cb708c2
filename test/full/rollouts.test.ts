import { afterAll, beforeAll, expect, test } from "vitest";
import type { Rollout } from "../../client/sdk/index.js";
import { until } from "../support/until.js";
import { startYard, type Yard } from "../support/yard.js";

let yard: Yard;
const tenants = ["a", "b", "c", "d"].map((name) => `shop/${name}`);
// Its name sorts last, so only the dependency can put it first.
const cluster = "shop/z-cluster";

const firstRequest = (stack: string) =>
  yard.things({ tag: stack === "shop/d" ? "v0" : "v1", things: { app: { value: stack } } }, { refresh: false });

/** Deploys four tenants and their cluster with the label `tier`, and one paid stack. */
async function deployFleet(project: string, tier: string) {
  const inProject = (stack: string) => stack.replace("shop", project);
  await Promise.all(
    [...tenants, cluster, "shop/paid"].map(inProject).map(async (stack) => {
      await yard.deploy(stack, firstRequest(stack));
      await yard.client.configure(stack, { labels: { tier: stack.endsWith("/paid") ? "paid" : tier } });
    }),
  );
  for (const stack of tenants) await yard.client.configure(inProject(stack), { dependsOn: [inProject(cluster)] });
}

// Each test leaves the project `shop` as it found it.
beforeAll(async () => {
  yard = await startYard({ settings: { temporal: { heartbeatTimeoutSeconds: 6 } } });
  await deployFleet("shop", "free");
});
afterAll(() => yard.stop());

const tags = () => [cluster, ...tenants, "shop/paid"].map((stack) => yard.cloud.things(stack)[0]?.tag).join(" ");
const reaches = (id: string, status: Rollout["status"]) =>
  until(() =>
    yard.client.rollout(id).then((rollout) => rollout.status === status && rollout.counts.running === 0 && rollout),
  );
const rollout = (...args: string[]) => yard.cli(["rollout", ...args]);

test("a bad patch or an empty selection is refused before anything starts", async () => {
  const before = (await yard.client.rollouts()).items.length;
  expect((await rollout("--selector", "tier=free", "--set", "tga=v2")).stderr).toContain("inputs.tga: unknown field");
  expect((await rollout("--selector", "tier=gold")).stderr).toContain("No deployed stack matches");
  expect((await rollout("--set", "tag=v2")).stderr).toContain("give a selector, a project or a program");
  expect((await rollout("--project", "shop", "--waves", "1,200%")).stderr).toContain("waves.1");
  expect((await yard.client.rollouts()).items).toHaveLength(before);
});

test("a dry run groups stacks by identical changes, and changes nothing", async () => {
  const { code, stdout } = await rollout("--selector", "tier=free", "--set", "tag=v2", "--dry-run");
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/4 stacks \(shop\/a, [^]*tag: "v1" → "v2"\n1 stack \(shop\/d\):[^]*tag: "v0" → "v2"/),
  ]);
  expect(tags()).toBe("v1 v1 v1 v1 v0 v1");
});

test("waves go in order, soak and wait for approval, halt at the budget, and are retried and rolled back", async () => {
  const plan = {
    selector: "tier=free",
    set: { tag: "v2" },
    waves: [1, "100%"],
    maxParallel: 1,
    maxFailures: 1,
    soakSeconds: 1,
    approveWaves: true,
  };
  const { id } = await yard.client.startRollout(plan);
  expect((await reaches(id, "awaiting_approval")).waves).toMatchObject([{ succeeded: 1 }, { pending: 4 }]);
  expect(tags()).toBe("v2 v1 v1 v1 v0 v1");

  // Its state is in the store, so another worker carries on.
  await yard.workers[0].kill();
  yard.cloud.put("fail-update", "no capacity\nno capacity\n");
  await yard.client.steerRollout(id, "approve");
  await yard.startWorker();
  expect(await reaches(id, "halted")).toMatchObject({
    reason: "2 stacks failed, and it tolerates 1",
    counts: { failed: 2, pending: 2 },
  });
  expect((await rollout("status", id)).stdout).toMatch(/Wave 2 was approved by \S+ at 20[^]*shop\/a .*no capacity/);

  expect(await rollout("resume", id)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("failed (2 stacks failed)"),
  });
  expect(tags()).toBe("v2 v1 v1 v2 v2 v1");
  const before = (await yard.client.deployments({ limit: 500 })).items.length;
  expect((await rollout("retry", id)).code).toBe(0);
  expect([tags(), (await yard.client.deployments({ limit: 500 })).items.length - before]).toEqual([
    "v2 v2 v2 v2 v2 v1",
    2,
  ]);
  expect(tenants.map((stack) => yard.cloud.things(stack)[0].value)).toEqual(tenants);

  expect((await rollout("rollback", id)).code).toBe(0);
  expect(tags()).toBe("v1 v1 v1 v1 v0 v1");
});

test("what depends on a failed stack is skipped, and a rollout can be paused and cancelled", async () => {
  yard.cloud.put("fail-update", "no capacity\n");
  const failed = await yard.client.startRollout({ selector: "tier=free", set: { tag: "v3" }, maxFailures: 5 });
  expect((await reaches(failed.id, "failed")).counts).toMatchObject({ failed: 1, skipped: 4 });

  const { id } = await yard.client.startRollout({
    selector: "tier=free",
    set: { tag: "v4", things: { app: { gate: "rollout" } } },
  });
  await yard.cloud.sees({ stack: cluster, tag: "v4", event: "start" });
  await yard.client.steerRollout(id, "pause");
  yard.cloud.put("rollout");
  expect((await reaches(id, "paused")).counts).toMatchObject({ succeeded: 1, pending: 4 });
  expect((await yard.client.steerRollout(id, "cancel")).counts).toMatchObject({ succeeded: 1, skipped: 4 });
  await expect(yard.client.steerRollout(id, "resume")).rejects.toMatchObject({ code: "wrong_status" });
  expect(tags()).toBe("v4 v1 v1 v1 v0 v1");
  await yard.deploy(cluster, firstRequest(cluster));
});

test("a destroy goes in reverse", async () => {
  await deployFleet("closing", "trial");
  expect((await rollout("--selector", "tier=trial", "--destroy", "--yes")).code).toBe(0);
  expect(yard.cloud.ledger({ op: "delete", event: "start" }).map(({ stack }) => stack === "closing/z-cluster")).toEqual(
    [false, false, false, false, true],
  );
  expect((await yard.client.stacks({ project: "closing" })).items.map(({ stack }) => stack)).toEqual(["paid"]);
});
