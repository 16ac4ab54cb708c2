// Which hooks a deployment runs, and when one may start. The test makes the calls that a runner would.
import { describe, expect, test } from "vitest";
import { destroyPlanLines } from "../../../cli/view/plans.js";
import { rolloutReportLines } from "../../../cli/view/rollout.js";
import { purposeOf } from "../../../model/credentials/federation.js";
import { hookSteps } from "../../../model/hooks/rules.js";
import { commentOf } from "../../../model/pull-requests/pull-request.js";
import type { RunRecord } from "../../../model/runs/run.js";
import { beginDeployment } from "../../../service/deployments/begin.js";
import { finishDeployment } from "../../../service/deployments/finish.js";
import { advanceRollout } from "../../../service/rollouts/advance.js";
import { claimRun, endRun } from "../../../service/runs/runs.js";
import { getDeployment } from "../../../store/deployments.js";
import { getStack } from "../../../store/stacks.js";
import { openCodeDesk } from "../../support/code-desk.js";

const hooks = [
  { name: "seed", when: "after-up", run: ["seed"] },
  { name: "migrate", when: "before-up", run: ["migrate", "--all"], onlyOnVersionChange: true },
  { name: "backup", when: "before-destroy", run: ["backup"] },
];
const failed = { code: "hook_failed", message: "planned", resources: [] };

/** A desk with the project `web` at the tags `one` and `two`. */
async function openHookDesk() {
  const desk = await openCodeDesk();
  for (const tag of ["one", "two"]) {
    const project = { name: "shop", runtime: "yaml", description: tag, stackyard: { hooks } };
    desk.repo.commit({ "programs/web/Pulumi.yaml": JSON.stringify(project) });
    desk.repo.git("tag", tag);
    await desk.sync();
  }
  const [two, one] = (await desk.versions("web")).map(({ id }) => id);
  const read = (id: string) => desk.ask(`GET /v1/deployments/${id}`);

  async function start(request: object = {}, stack = "acme") {
    return begin((await desk.submit(stack, { program: "web", ...request })).id);
  }
  async function begin(id: string) {
    const plan = await beginDeployment(desk.service, id, false);
    return { id, plan: plan?.hooks, toRun: plan?.hooks?.toRun.map(({ name }) => name) };
  }

  /** Gives the store's answer to the hook's claim. If it may start, it ends as `outcome` says. */
  async function runHook(id: string, name: string, outcome: RunRecord["outcome"] = "succeeded") {
    const row = await getDeployment(desk.db, id);
    const { last_run: after } = await getStack(desk.db, row.stack_id);
    const step = hookSteps[row.hooks.find((hook) => hook.name === name)!.when];
    const run = { key: `${id}/${name}/${after}`, deploymentId: id, step };
    const claim = { ...run, hook: name, site: id, slots: 1, after, takeoverMs: 600_000, policies: [] };
    const answer = await claimRun(desk.db, claim, { marker: id } as never);
    if (answer === "claimed") await endRun(desk.db, run, { outcome, clean: outcome !== "lost" });
    return answer;
  }
  const statuses = async (id: string) => (await read(id)).hooks.map(({ name, status }) => `${name} ${status}`);
  return { ...desk, one, two, read, start, begin, runHook, statuses };
}

test("a hook that waits for a change of version runs until a whole up has completed that change", async () => {
  const desk = await openHookDesk();
  const { one, two } = desk;
  const both = ["migrate", "seed"];
  async function expectHooks(started, error, toRun: string[], versionBefore: string | null, isRollback = false) {
    expect(started).toMatchObject({ toRun, plan: { versionBefore, isRollback } });
    return desk.carryOut(started.id, error);
  }

  await expectHooks(await desk.start({ version: "one" }), null, both, null);
  const same = await expectHooks(await desk.start(), null, ["seed"], one);
  expect(same.hooks[0]).toMatchObject({ name: "migrate", status: "skipped", reason: "The version does not change" });

  // The stack has the new version after this failure, and the next up must still migrate.
  await expectHooks(await desk.start({ version: "two" }), failed, both, one);
  const again = await expectHooks(await desk.start({ rollbackOnFailure: true }), failed, both, one);

  const rollback = await expectHooks(await desk.begin(again.rollback_id!), failed, both, two, true);
  const retry = await desk.ask(`POST /v1/deployments/${rollback.id}/retry`);
  await expectHooks(await desk.begin(retry.id), null, both, two, true);
  await expectHooks(await desk.start(), null, ["seed"], one);
});

test("a preview and a dry run list the hooks that would run, and plan none", async () => {
  const desk = await openHookDesk();
  await desk.carryOut((await desk.start({ version: "one" })).id);
  await desk.carryOut((await desk.start({ version: "two" }, "ahead")).id);

  for (const [request, listed] of [
    [{ operation: "preview", version: "two" }, ["migrate planned", "seed planned"]],
    [{ operation: "preview-destroy", program: undefined }, ["backup planned"]],
    [{ operation: "refresh", program: undefined }, []],
  ] as const) {
    const { id, plan } = await desk.start(request);
    await desk.carryOut(id);
    expect([plan, await desk.statuses(id)]).toEqual([undefined, listed]);
  }

  const destroyPlan = await desk.ask("GET /v1/stacks/shop/acme/destroy-plan");
  expect(destroyPlanLines(destroyPlan)[0]).toBe("  before-destroy hook backup:  backup");

  const { id } = await desk.ask("POST /v1/rollouts", { program: "web", version: "two", dryRun: true });
  const dryRun = await desk.runRollout(id);
  const { items: groups } = await desk.ask(`GET /v1/rollouts/${id}/changes`);
  expect(groups).toMatchObject([
    { stacks: ["shop/acme"], hooks: [{ name: "migrate", run: ["migrate", "--all"] }, { name: "seed" }] },
    { stacks: ["shop/ahead"], hooks: [{ name: "seed" }] },
  ]);
  const report = rolloutReportLines(dryRun, { failed: [], skipped: [] }, groups, []);
  expect(report).toContain("  before-up hook migrate:  migrate --all");
  const previews = [{ program: "web", version: desk.two, rollout: id, isOver: true, groups, failures: [] }];
  expect(commentOf("platform", { commit: "c", errors: [], previews })).toContain(" before-up migrate: migrate --all\n");
});

test("a request can skip hooks by name, and a name that is not there stops it", async () => {
  const desk = await openHookDesk();
  const misspelt = await desk.start({ skipHooks: ["migrat"] });
  expect((await desk.read(misspelt.id)).error).toMatchObject({
    code: "invalid_request",
    message: 'This deployment has no hook "migrat" to skip. Its hooks are: migrate, seed.',
  });

  // A later request does not take its place, since the hook would then run with its changes.
  await desk.ask("PATCH /v1/stacks/shop/acme?create=true", { supersede: true });
  const skipping = await desk.submit("acme", { program: "web", skipHooks: ["migrate"] });
  await desk.submit("acme", { program: "web" });
  const { id, toRun } = await desk.begin(skipping.id);
  await finishDeployment(desk.service, id, failed);
  expect([toRun, (await desk.read(id)).hooks.map(({ reason }) => reason)]).toEqual([
    ["seed"],
    ["The request skips it", "The deployment ended before its turn"],
  ]);
});

test("a hook's cloud tokens are those of its up or destroy, and a check's may only read", () => {
  expect([...Object.values(hookSteps), "check" as const].map(purposeOf)).toEqual([
    { access: "write", operation: "up" },
    { access: "write", operation: "up" },
    { access: "write", operation: "destroy" },
    { access: "read", operation: "inspect" },
  ]);
});

describe("a hook may not start", () => {
  test("once the stack demands approval, its version is blocked, or it is cancelled", async () => {
    const desk = await openHookDesk();
    await desk.carryOut((await desk.start({ version: "one" })).id);
    const { id } = await desk.start({ version: "two" });
    await desk.ask("PATCH /v1/stacks/shop/acme", { requireApproval: true });
    expect(await desk.runHook(id, "migrate")).toBe("unapproved");
    await desk.ask(`POST /v1/programs/web/versions/${desk.two}/block`, { reason: "bad" });
    expect(await desk.runHook(id, "migrate")).toMatchObject({ code: "version_blocked" });
    await desk.ask(`POST /v1/deployments/${id}/cancel`, {});
    expect(await desk.runHook(id, "migrate")).toBe("stopped");
    expect(await desk.statuses(id)).toEqual(["migrate planned", "seed planned"]);
  });

  test("while its stack is paused, or a freeze holds its rollout", async () => {
    const desk = await openHookDesk();
    await desk.carryOut((await desk.start({ version: "one" })).id);
    const rollout = await desk.ask("POST /v1/rollouts", { program: "web", version: "two" });
    await advanceRollout(desk.service, rollout.id);
    const [{ deploymentId }] = (await desk.ask(`GET /v1/rollouts/${rollout.id}/stacks`)).items;
    await desk.ask("POST /v1/freezes", { until: new Date(Date.now() + 3_600_000).toISOString(), reason: "holiday" });
    await desk.begin(deploymentId);

    await desk.carryOut((await desk.start({}, "paused")).id);
    await desk.ask("POST /v1/stacks/shop/paused/pause");
    const paused = await desk.start({}, "paused");
    for (const id of [deploymentId, paused.id])
      expect(await desk.read(id)).toMatchObject({ status: "queued", hooks: [] });
  });

  test("once its stack is protected, or its requester has lost the right", async () => {
    const desk = await openHookDesk();
    await desk.carryOut((await desk.start()).id);
    const destroy = await desk.start({ operation: "destroy", program: undefined });
    await desk.ask("PATCH /v1/stacks/shop/acme", { protected: true });
    expect(await desk.runHook(destroy.id, "backup")).toMatchObject({ code: "stack_protected" });

    const { id } = await desk.start({}, "other");
    expect(await desk.runHook(id, "migrate")).toBe("claimed");
    await desk.changeTokens({ admin: { scopes: ["read"] } });
    expect(await desk.runHook(id, "seed")).toMatchObject({ code: "forbidden" });
  });
});

test("after a crash, only a deployment that somebody asks for afterwards runs the hook again", async () => {
  const desk = await openHookDesk();
  await desk.carryOut((await desk.start({ version: "one" })).id);
  const { id } = await desk.start({ version: "two", rollbackOnFailure: true });
  const queued = await desk.submit("acme");
  const { run } = await desk.claim(id);
  await endRun(desk.db, run!, { outcome: "succeeded", clean: true });
  await desk.db.updateTable("deployments").set({ applied: 1 }).where("id", "=", id).execute();
  await desk.runHook(id, "seed", "lost");
  await finishDeployment(desk.service, id, { ...failed, code: "hook_interrupted" });
  const { hooks: ended, rollbackId } = await desk.read(id);
  expect(ended[1]).toMatchObject({ name: "seed", status: "interrupted", attempts: 1 });
  // A hook writes no state, so there is nothing to clean up.
  expect((await getStack(desk.db, "shop/acme")).dirty).toBe(0);

  for (const unasked of [rollbackId, queued.id]) {
    await desk.begin(unasked);
    expect(await desk.read(unasked)).toMatchObject({
      status: "failed",
      applied: false,
      error: { code: "hook_interrupted", message: expect.stringContaining(`"seed" was cut off in ${id}`) },
    });
  }
  const asked = await desk.start();
  expect(await desk.runHook(asked.id, "seed")).toBe("claimed");
  expect((await getStack(desk.db, "shop/acme")).interrupted_hooks).toEqual([]);
});
