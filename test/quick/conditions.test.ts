// What the service claims of a stack and of a deployment, and the plans that confirmations are bound to.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { deploymentTable, diffLines, reportLines, stepLines } from "../../cli/view/deployment.js";
import { destroyPlanLines } from "../../cli/view/plans.js";
import { failedStackTable } from "../../cli/view/stack.js";
import { explain } from "../../engine/events/failures.js";
import { failure } from "../../model/deployments/status.js";
import { reviewDeployment } from "../../service/deployments/approvals.js";
import { beginDeployment } from "../../service/deployments/begin.js";
import { finishDeployment } from "../../service/deployments/finish.js";
import { pruneBefore } from "../../service/deployments/retention.js";
import { recordStep } from "../../service/deployments/steps.js";
import { endRun } from "../../service/runs/runs.js";
import { recordPlan } from "../../service/state/edit-steps.js";
import { markPartialUpdates } from "../../store/migrations/format-11-conditions.js";
import { getStack } from "../../store/stacks.js";
import { openCodeDesk } from "../support/code-desk.js";
import { openDesk, type Desk } from "../support/desk.js";
import { broke, cancelled, change, endAfter, give, held, queue, startChanging } from "../support/endings.js";

let desk: Desk;
beforeAll(async () => void (desk = await openDesk()));
afterAll(() => desk.close());

const get = (path: string) => desk.ask("admin", `GET ${path}`);
const read = (id: string) => get(`/v1/deployments/${id}`);
const created = [change("create", "a")];

describe("a stack's condition", () => {
  const endings = [
    ["cancelled after a change", created, cancelled, "up", "partly-updated"],
    ["cancelled once it had the new inputs", [], cancelled, "up", "partly-updated"],
    ["failed after a change", created, broke, "up", "partly-updated"],
    ["failed with no change", [], broke, "up", "failed"],
    ["cancelled after a delete", [change("delete", "a")], cancelled, "destroy", "partly-updated"],
    ["cancelled before any delete", [], cancelled, "destroy", "deployed"],
  ] as const;

  test.for(endings)(
    "%s, on the page, in filters, and after an upgrade",
    async ([, changes, error, operation, condition]) => {
      const stack = await desk.deployedStack();
      const before = await get("/v1/overview");
      const id = await endAfter(desk, stack.id, [...changes], error, { operation });
      const expected = { condition, partialUpdate: condition === "partly-updated" ? { id } : null };
      expect(await get(stack.path)).toMatchObject(expected);

      const found = async (filter: string) =>
        (await get(`/v1/stacks?selector=${stack.selector}&${filter}`)).items.length;
      const needsPerson = Number(condition !== "deployed");
      expect([await found(`condition=${condition}`), await found("failed=true")]).toEqual([1, needsPerson]);
      const after = await get("/v1/overview");
      expect(after.stacks.failed - before.stacks.failed).toBe(needsPerson);
      expect(after.conditions[condition] - before.conditions[condition]).toBe(needsPerson);

      await desk.db.updateTable("stacks").set({ partial_update: null }).where("id", "=", stack.id).execute();
      await markPartialUpdates(desk.db);
      expect(await get(stack.path)).toMatchObject(expected);
    },
  );

  test("stays partly updated until a whole up gets through", async () => {
    const stack = await desk.deployedStack();
    const id = await endAfter(desk, stack.id, created, cancelled);
    await desk.carryOut(await queue(desk, stack.id, { operation: "refresh" }));
    await desk.carryOut(await queue(desk, stack.id, { targets: ["**"] }));
    const partial = await get(stack.path);
    expect(failedStackTable([partial])[1]).toMatch(new RegExp(`partly updated +${id} +deploy cancelled part way`));
    await desk.carryOut(await queue(desk, stack.id));
    expect(await get(stack.path)).toMatchObject({ condition: "deployed", partialUpdate: null });
  });

  test("is not failed if it was never deployed", async () => {
    const id = await queue(desk, "shop/never", { program: "site" });
    await beginDeployment(desk.service, id, false);
    await finishDeployment(desk.service, id, broke);
    expect((await get("/v1/stacks/shop/never")).condition).toBe("not-deployed");
    expect((await get("/v1/stacks?q=never&failed=true")).items).toEqual([]);
  });
});

describe("a deployment's counts", () => {
  const planned = [change("delete", "a"), change("delete", "db", { retained: true })];

  test("tell planned from applied, and are the same in a list", async () => {
    const stack = await desk.deployedStack();
    const id = await queue(desk, stack.id, { requireApproval: true });
    await desk.preview(id, planned);
    await reviewDeployment(desk.service, id, false);
    await queue(desk, stack.id, { operation: "preview" });
    expect((await get(stack.path)).activeDeployment).toMatchObject({ id, status: "awaiting_approval" });

    await desk.ask("admin", `POST /v1/deployments/${id}/reject`, {});
    await finishDeployment(desk.service, id, failure("rejected", "No."));
    const rejected = await read(id);
    expect(rejected.counts).toEqual({ kind: "planned", resources: { delete: 1, retain: 1 } });
    expect(reportLines(rejected)).toContain("Planned, and not applied: 1 to delete, 1 to retain");
    const { items } = await get(`/v1/deployments?project=shop&stack=${rejected.stack}&status=rejected`);
    expect(items).toMatchObject([{ counts: rejected.counts, diff: null }]);
  });

  test("hold nothing of a preview that failed", async () => {
    const id = await queue(desk, (await desk.deployedStack()).id, { operation: "destroy" });
    await beginDeployment(desk.service, id, false);
    const { run } = await desk.claim(id, "preview");
    await endRun(desk.db, run, { outcome: "failed", clean: true, changes: { delete: 13 } });
    await finishDeployment(desk.service, id, broke);
    expect((await read(id)).counts).toEqual({ kind: "planned", resources: {} });
  });

  test("outlast the retention time", async ({ onTestFinished }) => {
    const own = await openDesk();
    onTestFinished(() => own.close());
    const id = await endAfter(own, (await own.deployedStack()).id, planned, null);
    await pruneBefore(own.db, Date.now() + 1000);
    const pruned = await own.ask("admin", `GET /v1/deployments/${id}`);
    expect(pruned.diff).toBeNull();
    expect(deploymentTable([pruned])[1]).toMatch(/deploy +succeeded .* 1 deleted, 1 retained$/);
  });
});

test("steps that had nothing to do are not shown, and only a step that failed is tried again", async () => {
  const id = await queue(desk, (await desk.deployedStack()).id);
  await beginDeployment(desk.service, id, false);
  for (const step of [
    { name: "preview", status: "succeeded" },
    { name: "preview", status: "succeeded" },
    { name: "refresh", status: "skipped" },
    { name: "up", status: "failed" },
    { name: "cancel", status: "succeeded", note: "removed a lock" },
    { name: "cleanup", status: "succeeded" },
    { name: "up", status: "failed" },
    { name: "cancel", status: "succeeded" },
  ] as const) {
    await recordStep(desk.service, id, step);
  }
  expect(stepLines(await read(id)).map((line) => line.trim().replace(/ +/g, " "))).toEqual([
    "Steps:",
    "Preview succeeded",
    "Apply failed, on try 2",
    "Unlock succeeded removed a lock",
  ]);
});

test("a deployment says that it is stopping, until it has", async () => {
  const id = await queue(desk, (await desk.deployedStack()).id);
  const end = await startChanging(desk, id);
  expect((await desk.ask("admin", `POST /v1/deployments/${id}/cancel`, {})).stopping).toBe("cancel");
  await end(cancelled);
  expect((await read(id)).stopping).toBeNull();
});

describe("a destroy's plan", () => {
  test("marks what is protected or retained, and leaves out what the stack only reads", async () => {
    const stack = await desk.deployedStack();
    await give(desk, stack.id, [
      held("a"),
      held("db", { retain: true }),
      held("key", { protect: true }),
      held("net", { external: true }),
    ]);
    const plan = await get(`${stack.path}/destroy-plan`);
    expect(destroyPlanLines(plan)).toEqual([
      "  - DELETE ledger:index:Thing a",
      "  - RETAIN ledger:index:Thing db  (stays in its cloud)",
      "  - PROTECTED ledger:index:Thing key",
      "Planned: 2 to delete, 1 to retain",
    ]);
    expect(plan.refusal.message).toMatch(/^key is protected/);
    await desk.ask("admin", `PATCH ${stack.path}`, { protected: true });
    expect((await get(`${stack.path}/destroy-plan`)).refusal.code).toBe("stack_protected");
  });

  test("binds the destroy when it is accepted and when it starts, and does not bind its retry", async () => {
    const stack = await desk.deployedStack();
    await give(desk, stack.id, [held("a")]);
    const request = { operation: "destroy", ifPlan: (await get(`${stack.path}/destroy-plan`)).digest };
    const id = await queue(desk, stack.id, request);
    await give(desk, stack.id, [held("a"), held("imported")]);
    await expect(queue(desk, stack.id, request)).rejects.toThrow("superseded");
    await beginDeployment(desk.service, id, false);
    expect(await read(id)).toMatchObject({ status: "skipped", error: { code: "superseded" } });
    expect((await desk.ask("admin", `POST /v1/deployments/${id}/retry`, {})).status).toBe("queued");
    await expect(queue(desk, stack.id, { ifPlan: request.ifPlan })).rejects.toThrow("Only a destroy");
  });
});

test("a rollback's plan names its target and its changes, shows no secret, and binds the rollback", async () => {
  const secret = (value: string) => ({ value, secret: true });
  const stack = await desk.deployedStack({ config: { title: "one", token: secret("first-secret") } });
  await desk.carryOut(await queue(desk, stack.id, { config: { title: "two", token: null } }));
  const plan = await get(`${stack.path}/rollback-plan`);
  expect(plan).toMatchObject({ target: { id: stack.first, sequence: 1 }, refusal: null });
  expect(plan.differences).toContainEqual({ path: "config.shop:title", before: "two", after: "one" });
  expect(JSON.stringify(plan)).not.toContain("first-secret");

  const dryRun = await desk.ask("admin", `POST ${stack.path}/rollback`, { dryRun: true });
  expect(dryRun).toMatchObject({ operation: "preview", title: "Rollback preview", message: "Back to #1" });
  await desk.carryOut(dryRun.id);
  expect(await get(`${stack.path}/rollback-plan`)).toEqual(plan);

  await desk.carryOut(await queue(desk, stack.id, { config: { title: "three" } }));
  const late = await desk.send("admin", `POST ${stack.path}/rollback`, { ifRevision: plan.revision });
  expect(late.body.code).toBe("superseded");
});

test("a rollback's plan says that its version is blocked", async () => {
  const code = await openCodeDesk();
  await code.up("a", { version: "v1" });
  await code.up("a", { version: await code.release("v2") });
  await code.ask(`POST /v1/programs/app/versions/${code.v1}/block`, { reason: "It leaks" });
  const plan = await code.ask("GET /v1/stacks/shop/a/rollback-plan");
  expect(plan).toMatchObject({ version: code.v1, refusal: { code: "version_blocked" } });
});

test("a state edit does what its dry run showed, or nothing", async () => {
  const stack = await desk.deployedStack();
  const edits = [{ action: "remove", urn: `urn:pulumi:${stack.id.split("/")[1]}::shop::ledger:index:Thing::a` }];
  async function plan(request: object, names: string[]) {
    const { id } = await desk.ask("admin", `POST ${stack.path}/state`, { edits, ...request });
    await beginDeployment(desk.service, id, false);
    const changes = names.map((name) => change("remove", name));
    const error = await recordPlan(desk.service, id, await getStack(desk.db, stack.id), { changes }, 0).then(
      () => null,
      ({ code, message }) => failure(code, message),
    );
    await finishDeployment(desk.service, id, error);
    return read(id);
  }
  const dryRun = await plan({ dryRun: true }, ["a"]);
  expect(dryRun.counts).toEqual({ kind: "planned", resources: { forget: 1 } });
  expect((await plan({ from: dryRun.id }, ["a"])).error).toBeNull();
  expect(await plan({ from: dryRun.id }, ["a", "child"])).toMatchObject({ status: "skipped", applied: false });
  await expect(plan({ from: stack.first }, [])).rejects.toThrow("is not a finished dry run");
});

test("the error for a protected resource advises what works here", () => {
  const { urn } = held("db");
  const message =
    `resource "${urn}" cannot be deleted\nbecause it is protected. To unprotect the resource, either remove the ` +
    `\`protect\` flag from the resource in your Pulumi program and run \`pulumi up\`, or use the command:\n` +
    `\`pulumi state unprotect '${urn}'\``;
  const explained = JSON.stringify(explain({ errors: [{ urn, message }], stderr: "", started: true }));
  expect(explained).toContain("because it is protected. Unprotect it first");
  expect(explained).not.toMatch(/pulumi (up|state)/);
});

test("the CLI shows a changed text by the lines that differ", () => {
  const properties = [{ path: "script", before: "a\nb\nc\n", after: "a\nB\nmore\nc\n", replaces: false }];
  const lines = diffLines([change("update", "job", { properties }).diff]);
  expect(lines.slice(1).map((line) => line.trim())).toEqual(["script:", "- b", "+ B", "+ more"]);
});
