import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { until } from "../support/until.js";
import { startYard, type Yard } from "../support/yard.js";

let yard: Yard;
beforeAll(async () => void (yard = await startYard({ settings: { engine: { slots: 3 } } })));
afterAll(() => yard.stop());

const workflow = (id: string) => yard.temporal.workflow.getHandle(id);
/** `b` waits for `a`, so it is made only if the engine goes on. */
const slow = (gate: string) => yard.things({ things: { a: { gate }, b: {} }, chain: true }, { refresh: false });
const names = (stack: string) => yard.cloud.things(stack).map(({ name }) => name);

describe.concurrent("a cancel in the middle of a create ends cleanly", () => {
  const ways: Record<string, (id: string, stack: string) => Promise<unknown>> = {
    "the API": (id) => yard.client.cancel(id),
    "a signal to the deployment": (id) => workflow(`deployment/${id}`).signal("cancel"),
    "a signal to the stack": (_id, stack) => workflow(`stack/${stack}`).signal("cancel"),
    "cancelling the deployment's workflow": (id) => workflow(`deployment/${id}`).cancel(),
    "cancelling the stack's workflow": (_id, stack) => workflow(`stack/${stack}`).cancel(),
  };
  test.for(Object.keys(ways).map((way, index) => [way, `way-${index}`]))("by %s", async ([way, name]) => {
    const stack = `cancel/${name}`;
    const { id } = await yard.submit(stack, slow(name));
    const next = await yard.submit(stack, { operation: "up", refresh: false });
    await yard.cloud.sees({ stack, event: "start" });
    await ways[way](id, stack);
    await yard.cloud.interrupted(stack);
    yard.cloud.put(name);

    const ended = await yard.client.wait(id);
    expect(ended).toMatchObject({ status: "cancelled", error: { code: "cancelled" }, possibleOrphans: [] });
    expect(ended.steps.slice(-3).map(({ name, status }) => `${name} ${status}`)).toEqual([
      "up cancelled",
      "cancel succeeded",
      "cleanup succeeded",
    ]);
    // Nothing was left to repair, so no repair command ran.
    expect(
      await yard.db
        .selectFrom("runs")
        .select("key")
        .where("stack_id", "=", stack)
        .where("step", "=", "repair")
        .execute(),
    ).toEqual([]);

    expect(await yard.client.wait(next.id)).toMatchObject({ status: "succeeded", changes: { create: 1, same: 2 } });
    expect(names(stack)).toEqual(["a", "b"]);
    expect(await yard.state(stack)).toMatchObject({ locks: [], pending: [] });
  });
});

test("queued deployments can be cancelled, and forceCancel kills and reports the create that it cut off", async () => {
  const stack = "force/a";
  const running = await yard.submit(stack, slow("force"));
  const [byApi, bySignal] = [await yard.submit(stack, slow("force")), await yard.submit(stack, slow("force"))];
  const argument = { project: "force", stack: "a" };
  const deploy = await yard.temporal.workflow.start("deploy", {
    workflowId: "queued-deploy",
    taskQueue: "stackyard",
    args: [argument],
  });
  const { urn, id: resourceId } = await yard.cloud.sees({ stack, event: "start" });

  expect(await yard.client.cancel(byApi.id)).toMatchObject({ status: "cancelled", startedAt: null });
  await workflow(`stack/${stack}`).signal("cancel", bySignal.id);
  expect(await yard.client.wait(bySignal.id)).toMatchObject({ status: "cancelled", startedAt: null });
  await deploy.signal("cancel");
  await expect(deploy.result()).rejects.toMatchObject({ cause: { type: "cancelled" } });
  expect((await yard.client.deployment(running.id)).status).toBe("running");

  // A gentle cancel first: the forced one must still get through.
  await workflow(`deployment/${running.id}`).signal("cancel");
  await yard.cloud.interrupted(stack);
  await workflow(`deployment/${running.id}`).signal("forceCancel");
  expect(await yard.client.wait(running.id)).toMatchObject({ status: "cancelled", possibleOrphans: [{ urn }] });
  expect(await yard.state(stack)).toMatchObject({ locks: [], pending: [], ids: [] });
  expect((await yard.cli(["orphans"])).stdout).toMatch(/force\/a .*Thing::a\n[^]*may make it twice/);

  const wrong = await yard.cli(["adopt", urn, "no-such-id"]);
  expect([wrong.code, wrong.stdout]).toEqual([1, expect.stringContaining("finds no resource with the ID no-such-id")]);
  expect((await yard.cli(["adopt", urn, resourceId])).code).toBe(0);
  expect((await yard.client.orphans(stack)).items).toEqual([]);
  expect(await yard.deploy(stack, { operation: "up", refresh: false })).toMatchObject({
    changes: { create: 1, same: 2 },
  });
  expect(names(stack)).toEqual(["a", "b"]);
});

test("a deployment that waits for an engine slot is cancelled without one", async () => {
  const busy = await Promise.all([1, 2, 3].map((n) => yard.submit(`slots/s${n}`, slow("slots"))));
  await Promise.all([1, 2, 3].map((n) => yard.cloud.sees({ stack: `slots/s${n}`, event: "start" })));
  const { id } = await yard.submit("slots/waiting", slow("slots"));
  await until(async () => (await yard.client.deployment(id)).steps.length > 0);
  await yard.client.cancel(id);
  expect((await yard.client.wait(id)).status).toBe("cancelled");
  expect((await yard.state("slots/waiting")).exists).toBe(false);
  yard.cloud.put("slots");
  for (const { id } of busy) expect((await yard.client.wait(id)).status).toBe("succeeded");
});
