// Work that was planned earlier, and meets a stack that has moved on. interleaving.test.ts tries the same in any order.
import { rmSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { revertTo } from "../../model/rollbacks/go-back.js";
import { applyIntent, emptySpec } from "../../model/stacks/spec.js";
import { beginDeployment } from "../../service/deployments/begin.js";
import { advanceRollout } from "../../service/rollouts/advance.js";
import { openCodeDesk, type CodeDesk } from "../support/code-desk.js";
import { openDesk } from "../support/desk.js";
import { appModule, writeFiles } from "../support/git.js";
import { tempDir } from "../support/yard.js";

const broke = { code: "resource_failed", message: "planned", resources: [] };
const gold = { labels: { tier: "gold" } };

async function fleet(names: string[], request: object = gold, source: object = {}) {
  const desk = await openCodeDesk(source);
  for (const name of names) await desk.up(name, request);
  return desk;
}
async function membersOf(desk: CodeDesk, id: string) {
  const { items } = await desk.ask(`GET /v1/rollouts/${id}/stacks`);
  return Object.fromEntries(items.map(({ stack, ...member }) => [stack, member]));
}
const refusal = (code: string, text = "") => ({ status: 409, body: { code, detail: expect.stringContaining(text) } });

describe("a retry", () => {
  test("is refused after a later up, which it names, and not after its own failed tries or rollback", async () => {
    const desk = await fleet(["a"]);
    const failed = await desk.up("a", { set: { seats: 2 }, rollbackOnFailure: true }, broke);
    await desk.carryOut(failed.rollback_id);
    const retry = () => desk.send(`POST /v1/deployments/${failed.id}/retry`);
    await desk.carryOut((await desk.carryOut((await retry()).body.id, broke)).rollback_id);
    const again = await desk.carryOut((await retry()).body.id);
    expect(await retry()).toMatchObject(refusal("superseded", again.id));
  });

  test("of a destroy does not reach the stack that was made again", async () => {
    const desk = await fleet(["a"]);
    const failed = await desk.carryOut((await desk.submit("a", { operation: "destroy" })).id, broke);
    const [destroy, up] = [
      await desk.submit("a", { operation: "destroy" }),
      await desk.submit("a", { program: "app" }),
    ];
    const queued = await desk.ask(`POST /v1/deployments/${failed.id}/retry`);
    await desk.destroy(destroy.id);
    await desk.carryOut(up.id);
    expect(await beginDeployment(desk.service, queued.id, false)).toBeNull();
    expect(await desk.ask(`GET /v1/deployments/${queued.id}`)).toMatchObject({
      status: "skipped",
      error: { code: "superseded" },
    });
    expect(await desk.send(`POST /v1/deployments/${failed.id}/retry`)).toMatchObject(
      refusal("superseded", "destroyed"),
    );
  });
});

test("a request with the revision that was shown stops once the stack has had another up", async () => {
  const desk = await fleet(["a"]);
  const { revision: ifRevision } = await desk.stack("a");
  await desk.carryOut((await desk.submit("a", { operation: "preview", ifRevision })).id);
  expect((await desk.stack("a")).revision).toBe(ifRevision);
  const later = await desk.up("a");
  const late = await desk.send("POST /v1/stacks/shop/a/deployments", { operation: "destroy", ifRevision });
  expect(late).toMatchObject(refusal("superseded", later.id));
});

describe("a rollout", () => {
  test("skips a stack whose newer work it would undo or that has left its selector, and finds another canary", async () => {
    const desk = await fleet(["a", "b", "c", "d"]);
    const { id } = await desk.ask("POST /v1/rollouts", {
      selector: "tier=gold",
      set: { cloud: "old" },
      waves: [1, "100%"],
      approveWaves: true,
    });
    const fix = await desk.up("a", { set: { cloud: "fixed" } });
    await desk.up("b", { set: { seats: 9 } });
    await desk.ask("PATCH /v1/stacks/shop/c", { labels: { tier: "free" } });
    expect((await desk.runRollout(id)).status).toBe("awaiting_approval");
    await desk.ask(`POST /v1/rollouts/${id}/approve`);
    await desk.runRollout(id);
    expect(await membersOf(desk, id)).toMatchObject({
      a: { status: "skipped", error: expect.stringMatching(`${fix.id}.*inputs.cloud`) },
      b: { status: "succeeded", wave: 1 },
      c: { status: "skipped", error: expect.stringContaining("no longer matches") },
      d: { status: "succeeded", wave: 2 },
    });
    expect((await desk.stack("b")).inputs).toEqual({ cloud: "old", seats: 9 });
  });

  test("skips a stack that has left its selector, though that has put it out of its starter's reach too", async () => {
    const desk = await openDesk({ gold: { scopes: ["read", "deploy"], selector: "tier=gold" } });
    onTestFinished(() => desk.close());
    const stack = await desk.deployedStack(gold);
    const { id } = await desk.ask("gold", "POST /v1/rollouts", { selector: "tier=gold", set: { title: "new" } });
    await desk.ask("admin", `PATCH ${stack.path}`, { labels: { tier: "free" } });
    await advanceRollout(desk.service, id);
    const { items } = await desk.ask("admin", `GET /v1/rollouts/${id}/stacks`);
    expect(items).toMatchObject([{ status: "skipped", error: expect.stringContaining("no longer matches") }]);
  });

  test("takes a stack that it really changes for its canary", async () => {
    const desk = await fleet(["a", "b"], { ...gold, set: { seats: 2 } });
    await desk.up("c", gold);
    const { id } = await desk.ask("POST /v1/rollouts", {
      selector: "tier=gold",
      set: { seats: 2 },
      waves: [1, "100%"],
    });
    expect(await membersOf(desk, id)).toMatchObject({ c: { wave: 1 }, a: { wave: 2 }, b: { wave: 2 } });
  });

  test("cannot be retried once it has been rolled back", async () => {
    const desk = await fleet(["a", "b"]);
    const { id } = await desk.ask("POST /v1/rollouts", { selector: "tier=gold", set: { seats: 2 } });
    await desk.runRollout(id, ["b"]);
    const back = await desk.ask(`POST /v1/rollouts/${id}/rollback`);
    expect(await desk.send(`POST /v1/rollouts/${id}/retry`)).toMatchObject(refusal("superseded", back.id));
  });

  test("ships the shared values of its start, and its rollback takes them back", async () => {
    const desk = await openCodeDesk();
    const share = (cloud: string) => desk.ask("PATCH /v1/shared-values/all", { project: "shop", set: { cloud } });
    const clouds = () => Promise.all(["a", "b"].map(async (name) => (await desk.stack(name)).effective.inputs.cloud));
    await share("first");
    for (const name of ["a", "b"]) await desk.up(name);
    await share("second");
    const { id } = await desk.ask("POST /v1/rollouts", { project: "shop" });
    await share("third");
    await desk.up("b");
    await desk.runRollout(id);
    expect(await clouds()).toEqual(["second", "third"]);
    await desk.runRollout((await desk.ask(`POST /v1/rollouts/${id}/rollback`)).id);
    expect(await clouds()).toEqual(["first", "third"]);
  });
});

test("a dry run ships once, with the stacks and the commit that it previewed", async () => {
  const desk = await fleet(["a"]);
  const v2 = await desk.release("v2");
  const dryRun = await desk.ask("POST /v1/rollouts", { selector: "tier=gold", version: "main", dryRun: true });
  expect(await desk.send("POST /v1/rollouts", { from: dryRun.id })).toMatchObject(refusal("wrong_status", "running"));
  await desk.runRollout(dryRun.id);
  await desk.release("v3");
  await desk.up("late", gold);
  expect((await desk.send("POST /v1/rollouts", { from: dryRun.id, version: "v3" })).body.detail).toContain(
    "version: unknown field",
  );
  const { id } = await desk.ask("POST /v1/rollouts", { from: dryRun.id, message: "Ship it" });
  expect(await desk.runRollout(id)).toMatchObject({
    status: "succeeded",
    from: dryRun.id,
    plan: { message: "Ship it" },
  });
  expect(await desk.fleet()).toEqual({ a: v2, late: desk.v1 });
  expect(await desk.send("POST /v1/rollouts", { from: dryRun.id })).toMatchObject(refusal("superseded", id));
});

describe("a rollback by hand", () => {
  test("after a change of shared values takes back that, and no older change", async () => {
    const desk = await fleet(["a"]);
    await desk.up("a", { set: { seats: 5 } });
    await desk.ask("PATCH /v1/shared-values/all", { project: "shop", set: { cloud: "bad" } });
    await desk.up("a");
    await desk.carryOut((await desk.ask("POST /v1/stacks/shop/a/rollback")).id);
    expect(await desk.stack("a")).toMatchObject({ inputs: { seats: 5 }, effective: null });
  });

  test("keeps each secret input as it is now, and gives nobody in a list another's", () => {
    const users = (...pairs: string[][]) => pairs.map(([name, key]) => ({ name, key }));
    const earlier = {
      ...emptySpec,
      inputs: { title: "good", key: "old", users: users(["a", "old-a"], ["b", "old-b"]) },
    };
    const inputs = { title: "bad", key: "new", users: users(["b", "new-b"], ["a", "new-a"]) };
    const present = { ...emptySpec, inputs, secretInputs: ["new", "new-a", "new-b"] };
    expect(applyIntent(present, { changes: [{ revert: revertTo(earlier) }] }, "shop").inputs).toEqual({
      title: "good",
      key: "new",
      users: users(["a", "new-a"], ["b", "new-b"]),
    });
  });
});

describe("a destroy of many stacks", () => {
  const destroy = (desk: CodeDesk, more: object) => desk.send("POST /v1/rollouts", { operation: "destroy", ...more });

  test("must name them or state their number, and takes none that was not shown", async () => {
    const desk = await fleet(["a", "b", "c"]);
    const revisions = { "shop/a": (await desk.stack("a")).revision };
    expect(await destroy(desk, { project: "shop" })).toMatchObject(refusal("confirmation_required", "3 of the 3"));
    expect(await destroy(desk, { project: "shop", destroyCount: 2 })).toMatchObject(refusal("confirmation_required"));
    expect((await destroy(desk, { project: "shop", destroyCount: 3 })).body.counts.pending).toBe(3);
    expect((await destroy(desk, { project: "shop", revisions })).body.counts.pending).toBe(1);
  });

  test.for(["teir!=gold", "tier!=glod", "!teir"])("is refused with the selector %s", async (selector) => {
    const desk = await fleet(["a"]);
    expect((await destroy(desk, { selector })).body.detail).toContain("No stack has the label");
  });

  test("spares a stack that is relabelled after its destroy has started, and before that has deleted anything", async () => {
    const desk = await fleet(["a"]);
    const { id } = (await destroy(desk, { selector: "tier=gold" })).body;
    await advanceRollout(desk.service, id);
    const { deploymentId } = (await membersOf(desk, id)).a;
    await beginDeployment(desk.service, deploymentId, false);
    await desk.ask("PATCH /v1/stacks/shop/a", { labels: { tier: "kept" } });
    expect(await desk.claim(deploymentId)).toEqual({ refusal: "superseded" });
  });
});

describe("a list", () => {
  const apply = (desk: CodeDesk, names: string[]) =>
    desk.ask("POST /v1/apply", {
      stacks: names.map((name) => ({ stack: `shop/${name}`, program: "app" })),
      prune: true,
    });
  async function listed(names: string[]) {
    const desk = await openCodeDesk();
    await desk.runRollout((await apply(desk, names)).rollouts[0].id);
    return desk;
  }

  test("destroys nothing until its ups have succeeded", async () => {
    const desk = await listed(["old"]);
    const [ups, destroys] = (await apply(desk, ["new"])).rollouts;
    expect(await desk.runRollout(destroys.id)).toMatchObject({
      status: "running",
      waitingFor: [expect.stringContaining(ups.id)],
    });
    await desk.runRollout(ups.id, ["new"]);
    expect(await desk.runRollout(destroys.id)).toMatchObject({ status: "halted", counts: { pending: 1 } });
  });

  test("calls off the destroys of an older one, also those that are queued", async () => {
    const desk = await listed(["a", "b"]);
    const [destroys] = (await apply(desk, ["a"])).rollouts;
    await advanceRollout(desk.service, destroys.id);
    expect(await apply(desk, ["a", "b"])).toMatchObject({ plan: [], calledOff: [destroys.id] });
    expect((await desk.stack("b")).lastDeployment).toMatchObject({ operation: "destroy", status: "cancelled" });
  });
});

test("a stack does not follow its program's name to another source, until a version is named", async () => {
  const [ours, theirs] = [tempDir(), tempDir()];
  onTestFinished(() => [ours, theirs].forEach((folder) => rmSync(folder, { recursive: true })));
  writeFiles(ours, { "app.ts": appModule("ours") });
  writeFiles(theirs, { "other.ts": appModule("other", { name: "other" }) });
  const desk = await openDesk(
    {},
    { sources: Object.entries({ ours, theirs }).map(([name, folder]) => ({ name, folder, follow: true })) },
  );
  onTestFinished(() => desk.close());
  const up = async (request: object) =>
    (
      await desk.carryOut(
        (await desk.ask("admin", "POST /v1/stacks/shop/a/deployments", { operation: "up", ...request })).id,
      )
    ).version;
  const own = await up({ program: "app" });

  writeFiles(ours, { "app.ts": appModule("ours", { name: "renamed" }) });
  writeFiles(theirs, { "app.ts": appModule("theirs") });
  for (const source of ["ours", "theirs"]) await desk.ask("admin", `POST /v1/sources/${source}/sync`);
  expect(await up({})).toBe(own);
  expect(await up({ version: "latest" })).not.toBe(own);
});
