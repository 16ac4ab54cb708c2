// Hooks under real runners, in the sandbox. test/quick/hooks has the rules for which of them run.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { DeploymentRequest } from "../../client/sdk/index.js";
import { isRunning, root, type Service } from "../support/service.js";
import { tool } from "../support/tools.js";
import { until } from "../support/until.js";
import { startYard, type Yard } from "../support/yard.js";

let yard: Yard;
let worker: Service;
beforeAll(async () => {
  yard = await startYard({
    sandbox: true,
    path: [dirname(await tool("pulumi-language-yaml"))],
    programs: [join(root, "test", "fixtures", "hooks")],
    settings: {
      temporal: { heartbeatTimeoutSeconds: 4 },
      profiles: { own: { provider: "env", variables: { ROLE: { env: "ROLE_KEY" } } } },
    },
    env: { ROLE_KEY: "key-of-the-profile" },
  });
  [worker] = yard.workers;
});
afterAll(() => yard.stop());

const up = (orders: object = {}, more: Partial<DeploymentRequest> = {}): DeploymentRequest => ({
  ...{ operation: "up", program: "hooked", inputs: { cloud: yard.cloud.dir, orders: orders as never } },
  ...more,
});

/** What each hook of the stack has written down as it started. */
function starts(stack: string) {
  const file = join(yard.cloud.dir, "hooks.jsonl");
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
  return lines.map((line) => JSON.parse(line)).filter((entry) => entry.stack === stack);
}
const names = (stack: string) => starts(stack).map(({ name }) => name);
const started = (stack: string, name: string, nth = 1) =>
  until(() => starts(stack).filter((entry) => entry.name === name)[nth - 1], `start ${nth} of ${name}`);
const statuses = ({ hooks }) => hooks.map(({ name, status }) => `${name} ${status}`);

test("hooks run after the approval, in order, with the stack's values, and show no secret", async () => {
  const stack = "shop/whole";
  const closed = yard.env.STACKYARD_DATABASE_URL;
  const orders = { migrate: { look: [closed, "hooked.ts"], daemon: true } };
  const more = { requireApproval: true, profiles: ["own"], secrets: { pin: "pin-of-the-request" } };
  const { id } = await yard.submit(stack, up(orders, more));
  await until(async () => (await yard.client.deployment(id)).status === "awaiting_approval");
  expect((await yard.cli(["status", id])).stdout).toMatch(/migrate +before-up +node scripts\/hook.cjs .* planned/);
  expect(names(stack)).toEqual([]);

  await yard.client.approve(id);
  const done = await yard.final(id);
  expect([done.status, statuses(done)]).toEqual([
    "succeeded",
    ["warm succeeded", "migrate succeeded", "seed succeeded"],
  ]);
  const steps = ["installPlugins", "preview", "beforeUp", "createStack", "refresh", "up", "afterUp"];
  expect(done.steps.map(({ name }) => name).slice(0, steps.length)).toEqual(steps);

  const [, migrate, seed] = starts(stack);
  expect(migrate).toMatchObject({ word: "$HOME; *", secrets: more.secrets, readable: ["hooked.ts"] });
  expect(migrate.env).toMatchObject({
    ROLE: "key-of-the-profile",
    STACKYARD_DEPLOYMENT: id,
    STACKYARD_VERSION: done.version,
    STACKYARD_VERSION_BEFORE: "",
    STACKYARD_ROLLBACK: "false",
  });
  expect(JSON.stringify(migrate.env)).not.toContain(yard.env.STACKYARD_ENCRYPTION_KEY);
  expect([migrate.outputs, seed.outputs]).toEqual([{}, { url: "db://whole", password: "made-by-the-up-of-whole" }]);
  expect([migrate.pids.filter(isRunning), existsSync(seed.env.STACKYARD_OUTPUTS_FILE)]).toEqual([[], false]);

  const log = await yard.client.logs(id);
  expect(log).toMatch(/running the after-up hook "seed": .*\nseed has .*db:\/\/whole/);
  expect(log).not.toMatch(/pin-of-the|made-by-the|key-of-the/);
  const progress = [];
  for await (const { type, data } of yard.client.events(id)) if (type === "progress") progress.push(data);
  const percents = progress.map(({ percent }) => percent);
  expect([percents, percents.indexOf(100)]).toEqual([percents.toSorted((a, b) => a - b), percents.length - 1]);
  expect(progress).toContainEqual(
    expect.objectContaining({ phase: "beforeUp", done: 1, total: 2, current: "migrate" }),
  );
});

test("a failure before the up changes nothing, one after it keeps the up, and one before a destroy keeps all", async () => {
  const stack = "shop/failing";
  const more = { rollbackOnFailure: true, skipHooks: ["warm"] };
  const before = await yard.deploy(stack, up({ migrate: { exit: 3 } }, more));
  expect(before).toMatchObject({ status: "failed", applied: false, rollbackId: null, error: { code: "hook_failed" } });
  expect(before.error?.message).toMatch(/^The before-up hook "migrate" exited with code 3:\n[^]*no table for anyone/);
  expect(statuses(before)).toEqual(["warm skipped", "migrate failed", "seed skipped"]);
  expect([(await yard.state(stack)).exists, yard.cloud.ledger({ stack })]).toEqual([false, []]);

  const after = await yard.deploy(stack, up({ seed: { exit: 4 }, backup: { exit: 5 } }, { skipHooks: ["warm"] }));
  expect(after).toMatchObject({ status: "failed", applied: true, error: { code: "hook_failed" } });
  expect(after.error?.message).toContain("no table for [secret]");
  expect((await yard.client.stack(stack)).outputs).toMatchObject({ url: "db://failing" });

  const destroy = await yard.deploy(stack, { operation: "destroy" });
  expect([statuses(destroy), yard.cloud.things(stack).length]).toEqual([["backup failed"], 1]);
  const { code, stdout } = await yard.cli(["destroy", stack, "--yes", "--skip-hook", "backup"]);
  expect([code, yard.cloud.things(stack)]).toEqual([0, []]);
  expect(stdout).toMatch(/backup +before-destroy .* skipped: the request skips it/);
});

test("a project's hooks run in its folder, and within their time", async () => {
  const request = { operation: "up", program: "site", inputs: { title: "Ours" } } as const;
  expect((await yard.deploy("site/main", request)).error).toMatchObject({
    code: "hook_failed",
    message: 'The before-up hook "hang" was stopped at its time limit of 0.5 s.',
  });
  const { id, status } = await yard.deploy("site/main", { ...request, skipHooks: ["hang"] });
  expect(status).toBe("succeeded");
  expect(await yard.client.logs(id)).toContain('\nPulumi.yaml\n{"title":"Ours"}{"title":"Ours"}\n');
  const { error } = await yard.deploy("site/main", { operation: "destroy" });
  expect(error?.message).toMatch(/exited with code 127:\n.*no-such-program: not found/);
});

test("a cancel ends a hook with all its processes, though it exits with 0", async () => {
  const stack = "shop/cancelled";
  const { id } = await yard.submit(stack, up({ warm: { gate: "never", daemon: true } }));
  const { pids } = await started(stack, "warm");
  await yard.client.cancel(id);
  const done = await yard.final(id);
  expect([done.status, statuses(done)]).toEqual(["cancelled", ["warm cancelled", "migrate skipped", "seed skipped"]]);
  expect(pids.filter(isRunning)).toEqual([]);
});

test("when its runner is killed, only a repeatable hook is started again", async () => {
  const stack = "shop/crashed";
  const { id } = await yard.submit(stack, up({ warm: { gate: "warmed" }, migrate: { gate: "never" } }));
  async function killRunnerDuring(name: string) {
    const { pids } = await started(stack, name);
    process.kill((await yard.runOf(id)).runner.pid, "SIGKILL");
    await until(() => !pids.some(isRunning));
  }
  await killRunnerDuring("warm");
  await started(stack, "warm", 2);
  yard.cloud.put("warmed");
  await killRunnerDuring("migrate");
  expect(await yard.final(id)).toMatchObject({
    ...{ status: "failed", applied: false, error: { code: "hook_interrupted" } },
    hooks: [{ status: "succeeded", attempts: 2 }, { status: "interrupted", attempts: 1 }, { status: "skipped" }],
  });
  expect(names(stack)).toEqual(["warm", "warm", "migrate"]);
});

test("no hook runs twice when its worker is killed, its engine is lost, or its workflow is reset", async () => {
  const stack = "shop/once";
  await yard.client.configure(stack, { holdOnOrphans: false }, { create: true });
  const orders = { migrate: { gate: "migrated" }, seed: { gate: "seeded" } };
  const { id } = await yard.submit(stack, up(orders, { set: { gate: "created" }, skipHooks: ["warm"] }));
  await started(stack, "migrate");
  await worker.kill();
  yard.cloud.put("migrated");
  await until(async () => (await yard.client.deployment(id)).hooks[1].status === "succeeded");
  worker = await yard.startWorker();

  const { engine } = await yard.cloud.sees({ stack, event: "start" });
  process.kill(engine, "SIGKILL");
  await yard.cloud.sees({ stack, op: "create", event: "start" }, 2);
  yard.cloud.put("created");

  await started(stack, "seed");
  const reset = ["--workflow-id", `deployment/${id}`, "--type", "FirstWorkflowTask", "--reason", "test"];
  await yard.temporalCli(["workflow", "reset", ...reset]);
  yard.cloud.put("seeded");
  expect([(await yard.final(id)).status, names(stack)]).toEqual(["succeeded", ["migrate", "seed"]]);
});
