// A rollout that rolls itself back. The store is real, and the test ends each deployment in the engine's place.
import { expect, test } from "vitest";
import { failure } from "../../model/deployments/status.js";
import type { ErrorCode } from "../../model/errors.js";
import { headOf } from "../../service/deployments/queue.js";
import { beginDeployment } from "../../service/deployments/begin.js";
import { advanceRollout } from "../../service/rollouts/advance.js";
import { listActiveRollouts } from "../../store/rollouts.js";
import { openLinkedDesk } from "../support/linked-desk.js";

const names = ["a", "b", "c", "d"];

async function start(plan: object, token = "admin") {
  const desk = await openLinkedDesk({ ci: { scopes: ["read", "deploy"] } });
  for (const name of names) await desk.up(name, [], { inputs: { title: "old" } });
  const request = { project: "shop", set: { title: "new" }, onFailure: "rollback", ...plan };
  const { id } = (await desk.send(token, "POST /v1/rollouts", request)).body;
  const advance = () => advanceRollout(desk.service, id);
  await advance();
  return {
    desk,
    id,
    advance,
    read: () => desk.ask(`GET /v1/rollouts/${id}`),
    /** Ends the stack's deployment, and lets the rollout see that. */
    async end(name: string, code?: ErrorCode) {
      await desk.carryOut((await headOf(desk.db, `shop/${name}`))!.id, code ? failure(code, "planned") : null);
      await advance();
    },
    titles: () => Promise.all(names.map(async (name) => (await desk.ask(`GET /v1/stacks/shop/${name}`)).inputs.title)),
  };
}

test("a failed canary is put back, once, and no other stack is touched", async () => {
  const { desk, id, end, advance, read, titles } = await start({ waves: [1, "100%"] });
  await end("a", "unhealthy");
  await advance();
  const rollout = await read();
  expect(rollout).toMatchObject({ status: "failed", rollbackDue: false, counts: { failed: 1, skipped: 3 } });
  expect(rollout.reason).toContain("It has started its own rollback.");
  expect(await titles()).toEqual(["new", "old", "old", "old"]);

  expect(await desk.runRollout(rollout.rolledBackBy)).toMatchObject({ status: "succeeded", order: ["a"] });
  expect(await titles()).toEqual(["old", "old", "old", "old"]);
  expect((await desk.ask("GET /v1/rollouts")).items).toHaveLength(2);
  expect((await desk.ask("GET /v1/audit?action=rollout.rollback")).items).toMatchObject([{ target: id }]);
});

test("it lets running deployments finish, cancels those that wait, and then undoes every wave", async () => {
  const { desk, id, end, read, titles } = await start({ waves: [1, "100%"] });
  await end("a");
  await beginDeployment(desk.service, (await headOf(desk.db, "shop/c"))!.id, false);
  await end("b", "resource_failed");
  await end("c");
  expect((await desk.ask(`GET /v1/rollouts/${id}/stacks`)).items.at(-1)).toMatchObject({
    error: "Cancelled on request.",
  });
  const { order } = await desk.runRollout((await read()).rolledBackBy);
  expect(order).toEqual(["a", "b", "c"]);
  expect(await titles()).toEqual(["old", "old", "old", "old"]);
});

test("a failed check in the last wave undoes it, whatever the budget", async () => {
  const { end, read } = await start({ maxFailures: 3 });
  for (const name of ["a", "b", "c"]) await end(name);
  await end("d", "unhealthy");
  expect(await read()).toMatchObject({ status: "failed", rolledBackBy: expect.any(String) });
});

test.for([
  ["a failure within the budget", { maxFailures: 1 }, "resource_failed", "failed"],
  ["a cancel", {}, "cancelled", "halted"],
  ["a rejection", {}, "rejected", "halted"],
  ["any failure, by default", { onFailure: undefined }, "unhealthy", "failed"],
] as const)("nothing is undone after %s", async ([_name, plan, code, status]) => {
  const { desk, end, read } = await start(plan);
  await end("a", code);
  for (const name of ["b", "c", "d"]) await end(name);
  expect(await read()).toMatchObject({ status, rollbackDue: false, rolledBackBy: null });
  expect(await listActiveRollouts(desk.db)).toEqual([]);
});

test("a person who resumes it before the rollback has started has the last word", async () => {
  const { desk, id, end, read } = await start({ waves: [2, "100%"] });
  await beginDeployment(desk.service, (await headOf(desk.db, "shop/b"))!.id, false);
  await end("a", "resource_failed");
  expect(await read()).toMatchObject({ status: "halted", rollbackDue: true });
  await desk.ask(`POST /v1/rollouts/${id}/resume`);
  await end("b");
  expect(await read()).toMatchObject({ status: "running", rolledBackBy: null, counts: { running: 2 } });
});

test("a requester who has lost the right undoes nothing, also when it comes back later", async () => {
  const { desk, advance, read } = await start({ waves: [1, "100%"] }, "ci");
  await desk.carryOut((await headOf(desk.db, "shop/a"))!.id, failure("unhealthy", "planned"));
  await desk.changeTokens({ ci: null });
  await advance();
  await desk.changeTokens();
  await advance();
  const rollout = await read();
  expect(rollout).toMatchObject({ status: "halted", rollbackDue: false, rolledBackBy: null, counts: { pending: 3 } });
  expect(rollout.reason).toContain("It could not roll itself back.");
});

test("only an up takes it", async () => {
  const { desk } = await start({});
  const request = { project: "shop", operation: "refresh", onFailure: "rollback" };
  expect((await desk.send("admin", "POST /v1/rollouts", request)).status).toBe(400);
});
