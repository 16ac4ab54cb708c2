// Approvals, drift, expiry, queue control, webhooks and metrics.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, cpSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Stackyard } from "../../client/sdk/index.js";
import { midCreate } from "../support/faults.js";
import { until } from "../support/until.js";
import { fixturePrograms, startYard, tempDir, type Yard } from "../support/yard.js";

let yard: Yard;
const programs = tempDir();
const secret = `whsec_${randomBytes(32).toString("base64")}`;
const quickly = { refresh: false };

/** Refuses each message once, and never answers at /dead. */
const tries = new Map<string, number>();
const delivered: { type: string; data: Record<string, unknown> }[] = [];
const receiver = createServer(async (request, response) => {
  if (request.url === "/dead") return;
  const headers = request.headers as Record<string, string>;
  const message = new Webhook(secret).verify(await text(request), headers);
  tries.set(headers["webhook-id"], (tries.get(headers["webhook-id"]) ?? 0) + 1);
  if (tries.get(headers["webhook-id"]) === 1) return response.writeHead(500).end();
  delivered.push(message as (typeof delivered)[number]);
  response.end();
});
const hears = (type: string, id: string) =>
  until(() => delivered.find((message) => message.type === type && message.data.id === id));

function startWithWebhooks(workers = 1) {
  const url = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`;
  return startYard({
    workers,
    programs: [programs],
    env: { HOOK_SECRET: secret, REVIEWER: "reviewer-token" },
    settings: {
      temporal: { heartbeatTimeoutSeconds: 6 },
      tokens: [{ name: "reviewer", token: { env: "REVIEWER" }, scopes: ["read", "approve"] }],
      webhooks: ["live", "dead"].map((name) => ({
        name,
        url: `${url}/${name}`,
        secret: { env: "HOOK_SECRET" },
        retrySeconds: 0.1,
      })),
    },
  });
}

beforeAll(async () => {
  cpSync(fixturePrograms, programs, { recursive: true });
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  yard = await startWithWebhooks();
});
afterAll(async () => {
  await yard.stop();
  receiver.close().closeAllConnections();
  rmSync(programs, { recursive: true });
});

const signal = (id: string, name: string) => yard.temporal.workflow.getHandle(`deployment/${id}`).signal(name);

describe.concurrent("a stack", () => {
  test("shows its diff for approval, and asks again when the changes differ afterwards", async () => {
    const stack = "approve/a";
    await yard.deploy(
      stack,
      yard.things({ things: { db: { zone: "a" }, old: {}, kept: {} } }, { secrets: { password: "first-password" } }),
    );
    await yard.client.configure(stack, { requireApproval: true });
    const change = { set: { things: { db: { zone: "b" }, old: null } }, secrets: { password: "second-password" } };
    const asked = await yard.deploy(stack, { operation: "up", requireApproval: false, ...change });
    expect(asked.status).toBe("awaiting_approval");
    expect(
      await yard.db
        .selectFrom("runs")
        .select("key")
        .where("stack_id", "=", stack)
        .where("exited_at", "is", null)
        .execute(),
    ).toEqual([]);
    const shown = (await yard.cli(["status", asked.id])).stdout;
    expect(shown).toMatch(/~ update ledger:index:Thing kept\n +password: "\[secret\]" → "\[secret\]"\n/);
    expect(shown).toMatch(
      /± REPLACE ledger:index:Thing db\n[^]*zone: "a" → "b" {2}\(forces the replacement\)[^]*- DELETE ledger:index:Thing old/,
    );

    await signal(asked.id, "approve");
    await until(async () => (await yard.client.logs(asked.id)).includes("approval signal was ignored"));
    const reviewer = new Stackyard({ url: yard.env.STACKYARD_URL, token: "reviewer-token" });
    yard.cloud.tamper(yard.cloud.things(stack).find(({ name }) => name === "kept").id, null);
    await reviewer.approve(asked.id);
    const again = await yard.client.wait(asked.id);
    expect(again).toMatchObject({ status: "awaiting_approval", approval: { round: 2, decision: null } });
    expect(yard.cloud.ledger({ stack, op: "delete" })).toEqual([]);
    expect((await yard.client.stack(stack)).inputs.things).toHaveProperty("old");

    await expect(reviewer.approve(asked.id, { digest: asked.approval?.digest })).rejects.toMatchObject({
      code: "wrong_status",
    });
    await reviewer.approve(asked.id, { digest: again.approval?.digest });
    expect(await yard.client.wait(asked.id)).toMatchObject({
      status: "succeeded",
      approval: { decidedBy: "reviewer" },
      changes: { replace: 1, delete: 1, create: 1 },
    });
    await Promise.all([hears("approval.requested", asked.id), hears("approval.decided", asked.id)]);
  });

  test("can demand approval only for deletes, and a rejected or cancelled request leaves no trace", async () => {
    const stack = "approve/b";
    await yard.client.configure(stack, { requireApproval: "destructive" }, { create: true });
    expect((await yard.deploy(stack, yard.things())).status).toBe("succeeded");
    const replace = await yard.deploy(stack, { operation: "up", set: { things: { a: { zone: "b" } } }, ...quickly });
    await yard.cli(["reject", stack, "--comment", "not today"]);
    expect(await yard.final(replace.id)).toMatchObject({
      status: "rejected",
      error: { message: "Rejected by admin: not today" },
    });
    const metrics = await (await yard.fetch("/metrics")).text();
    expect(metrics).toMatch(/^stackyard_deployments_total\{operation="up",status="rejected"\} 1$/m);
    const destroy = await yard.deploy(stack, { operation: "destroy", ...quickly });
    expect(destroy.diff).toMatchObject([{ name: "a", op: "delete", destructive: true }]);
    await yard.client.cancel(destroy.id);
    expect((await yard.final(destroy.id)).status).toBe("cancelled");
    expect([(await yard.client.stack(stack)).inputs.things, yard.cloud.things(stack).length]).toEqual([undefined, 1]);
  });

  test("that is paused keeps its queue, in which a newer up supersedes older ones and loses nothing", async () => {
    const stack = "queue/a";
    await yard.client.configure(stack, { supersede: true }, { create: true });
    await yard.client.pause(stack);
    const first = await yard.submit(stack, yard.things({ tag: "1" }, { secrets: { password: "from-the-first" } }));
    const second = await yard.submit(stack, { operation: "up", set: { things: { b: {} } } });
    const third = await yard.submit(stack, { operation: "up", set: { tag: "3" } });
    for (const { id } of [first, second])
      expect(await yard.client.deployment(id)).toMatchObject({ status: "skipped", error: { code: "superseded" } });
    expect(await yard.client.stack(stack)).toMatchObject({ held: "paused", queued: 1 });
    await yard.client.resume(stack);
    expect((await yard.final(third.id)).status).toBe("succeeded");
    expect(yard.cloud.things(stack)).toMatchObject([{ name: "b", tag: "3", password: "from-the-first" }]);
  });

  test("is destroyed when its time to live ends, unless that was extended meanwhile", async () => {
    const stack = "expire/a";
    await yard.deploy(stack, yard.things());
    const expiries = async () => (await yard.client.deployments({ project: "expire", operation: "destroy" })).items;
    await yard.client.pause(stack);
    await yard.client.configure(stack, { ttlSeconds: 0.001 });
    const spared = await until(async () => (await expiries())[0]);
    expect((await yard.cli(["configure", stack, "--ttl", "7d"])).stdout).toContain("Expires");
    await yard.client.resume(stack);
    expect(await yard.final(spared.id)).toMatchObject({ status: "skipped", source: "expiry" });

    await yard.client.configure(stack, { ttlSeconds: 0.001 });
    await until(async () => (await expiries())[0].status === "succeeded");
    expect(yard.cloud.things(stack)).toEqual([]);
  });

  test("rolls back to its last good inputs ahead of its queue", async () => {
    const stack = "back/a";
    await yard.deploy(stack, yard.things({ tag: "good" }));
    const bad = await yard.submit(stack, {
      operation: "up",
      set: { tag: "bad", things: { a: {}, b: { fail: "no" } }, chain: true },
      rollbackOnFailure: true,
      ...quickly,
    });
    const next = await yard.deploy(stack, { operation: "up", set: { things: { a: {}, c: {} } }, ...quickly });
    const rollback = await yard.client.deployment((await yard.client.deployment(bad.id)).rollbackId ?? "");
    expect([rollback.status, rollback.source, next.status]).toEqual(["succeeded", "rollback", "succeeded"]);
    expect(
      yard.cloud
        .ledger({ stack, event: "end" })
        .flatMap(({ op, name, tag }) => (op === "read" ? [] : `${name} ${tag}`)),
    ).toEqual(["a good", "a bad", "a good", "c good"]);
  });
});

test("a scheduled check finds drift without touching it, never piles up, and repairs only with the same program", async () => {
  const stack = "drift/a";
  await yard.deploy(stack, yard.things({ things: { a: { value: "wanted" }, b: {} } }));
  const thing = (name: string) => yard.cloud.things(stack).filter(({ urn }) => urn.endsWith(`::${name}`))[0];
  const before = await yard.client.state(stack);
  yard.cloud.tamper(thing("a").id, { value: "edited" });
  yard.cloud.tamper(thing("b").id, null);
  const found = await yard.cli(["detect-drift", stack]);
  expect(found.code).toBe(4);
  expect(found.stdout).toMatch(
    /changed ledger:index:Thing a\n +value: "wanted" → "edited"[^]*missing ledger:index:Thing b/,
  );
  expect([await yard.client.state(stack), thing("a").value]).toEqual([before, "edited"]);
  expect(await (await yard.fetch("/metrics")).text()).toMatch(/^stackyard_drifted_stacks 1$/m);
  const ofFleet = await yard.cli(["rollout", "--project", "drift", "--detect-drift"]);
  expect(ofFleet.stdout).toMatch(/1 stack[^]*ledger:index:Thing a\n +value: "wanted" → "edited"/);

  await yard.cli(["configure", stack, "--drift", "0 3 29 2 *", "--repair"]);
  const schedule = yard.temporal.schedule.getHandle(`drift/${stack}`);
  await until(() => schedule.describe());
  let ticks = 0;
  async function tick() {
    await schedule.trigger("ALLOW_ALL");
    const { action } = await until(async () => (await schedule.describe()).info.recentActions[ticks]);
    await yard.temporal.workflow.getHandle(action.workflow.workflowId, action.workflow.firstExecutionRunId).result();
    ticks++;
    return (await yard.client.deployments({ project: "drift", operation: "detect-drift" })).items;
  }
  await yard.client.pause(stack);
  await tick();
  const checks = await tick();
  expect(checks.map(({ status }) => status)).toEqual(["queued", "succeeded", "succeeded"]);
  await yard.client.resume(stack);
  expect((await yard.final((await yard.final(checks[0].id)).repairId ?? "")).status).toBe("succeeded");
  expect([thing("a").value, (await yard.client.stack(stack)).drifted]).toEqual(["wanted", false]);
  await hears("drift.detected", checks[0].id);

  yard.cloud.tamper(thing("a").id, { value: "edited again" });
  appendFileSync(join(programs, "things.ts"), "\nexport const newCode = true;\n");
  const [check] = await tick();
  const { version } = await yard.client.stack(stack);
  expect(await yard.final((await yard.final(check.id)).repairId ?? "")).toMatchObject({ status: "succeeded", version });
  expect([thing("a").value, (await yard.client.stacks({ project: "drift", behind: true })).items.length]).toEqual([
    "wanted",
    1,
  ]);

  await yard.client.configure(stack, { drift: null });
  await until(() =>
    schedule.describe().then(
      () => false,
      () => true,
    ),
  );
});

test("a wait for approval, a pause of all stacks and undelivered webhooks survive a restart", async () => {
  const waiting = await yard.deploy("restart/a", yard.things({}, { requireApproval: true }));
  await yard.workers[0].kill();
  await yard.client.approve(waiting.id);
  await yard.client.pauseAll();
  const held = await yard.submit("restart/b", yard.things());
  await yard.api.kill();
  await Promise.all([yard.startWorker(), yard.startApi()]);

  expect((await yard.final(waiting.id)).status).toBe("succeeded");
  await hears("approval.decided", waiting.id);
  expect((await hears("deployment.finished", waiting.id)).data).toMatchObject({
    project: "restart",
    stack: "a",
    status: "succeeded",
  });
  expect((await yard.client.deployment(held.id)).status).toBe("queued");
  await yard.client.resumeAll();
  expect((await yard.final(held.id)).status).toBe("succeeded");
});

test("a person's deployment gets the next engine slot ahead of a rollout's", async ({ onTestFinished }) => {
  const own = await startWithWebhooks(0);
  onTestFinished(() => own.stop());
  const worker = await own.startWorker("host-1", {}, ["--slots", "1"]);
  for (const stack of ["fleet/a", "fleet/b", "person/a"]) await own.deploy(stack, own.things({}, quickly));
  const queue = {
    namespace: own.env.TEMPORAL_NAMESPACE,
    taskQueue: { name: "stackyard-engine" },
    taskQueueType: 2,
    reportStats: true,
  };
  const waitForSlot = (count: number) =>
    until(
      async () =>
        Number((await own.temporal.workflowService.describeTaskQueue(queue)).stats?.approximateBacklogCount) >= count,
    );
  const busy = await midCreate(own, "priority/busy");
  const rollout = await own.client.startRollout({ project: "fleet", set: { tag: "rollout" } });
  await waitForSlot(2);
  await own.submit("person/a", { operation: "refresh" });
  await waitForSlot(3);

  const seen = own.cloud.ledger({ op: "read" }).length;
  await own.client.cancel(busy.id, { force: true });
  expect((await own.cloud.sees({ op: "read" }, seen + 1)).stack).toBe("person/a");
  await Promise.all([hears("orphan.found", busy.id), hears("rollout.changed", rollout.id)]);

  const metrics = await (await own.fetch("/metrics")).text();
  for (const line of [
    /^stackyard_open_orphans 1$/m,
    /^stackyard_step_duration_seconds_bucket\{step="up",le="\+Inf"\} [1-9]/m,
    /^stackyard_queue_wait_seconds_count\{source="api"\} [1-9]/m,
  ]) {
    expect(metrics).toMatch(line);
  }
  const logged = worker.output
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(logged).toContainEqual(
    expect.objectContaining({ stack: "priority/busy", deployment: busy.id, msg: "engine started" }),
  );
});

test("where the settings allow it a signal approves, and a wait expires", async ({ onTestFinished }) => {
  const other = await startYard({ settings: { approval: { allowSignals: true, expirySeconds: 10 } } });
  onTestFinished(() => other.stop());
  const ignored = await other.submit("signal/ignored", other.things({}, { requireApproval: true }));
  const { id } = await other.deploy("signal/approved", other.things({}, { requireApproval: true }));
  await other.temporal.workflow.getHandle(`deployment/${id}`).signal("approve");
  expect(await other.final(id)).toMatchObject({ status: "succeeded", approval: { decidedBy: "a Temporal signal" } });
  expect(await other.final(ignored.id)).toMatchObject({ status: "rejected", error: { code: "approval_expired" } });
});
