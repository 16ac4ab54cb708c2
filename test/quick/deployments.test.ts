import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { DeploymentEvent } from "../../client/sdk/index.js";
import { overlaps } from "../chaos/judge.js";
import { processesUnder } from "../support/service.js";
import { until } from "../support/until.js";
import { startYard, type Yard } from "../support/yard.js";

let yard: Yard;
beforeAll(
  async () =>
    void (yard = await startYard({
      fileBackend: true,
      env: { UNRELATED: "the worker's own" },
      settings: { engine: { lockWaitSeconds: 1 } },
    })),
);
afterAll(() => yard.stop());

const quickly = { refresh: false };
const stepsOf = ({ steps }) => steps.map(({ name, status }) => `${name} ${status}`);

test("a stack goes from its first up, through a repair by refresh, to its removal", async () => {
  const first = await yard.deploy("life/acme", yard.things({ things: { a: {}, b: {} } }, { message: "--not a flag" }));
  expect(first).toMatchObject({
    status: "succeeded",
    changes: { create: 3 },
    outputs: { count: 2 },
    progress: { percent: 100 },
  });
  expect(first.temporalUrl).toBe(
    `${yard.uiUrl}/namespaces/${yard.env.TEMPORAL_NAMESPACE}/workflows/deployment%2F${first.id}`,
  );

  yard.cloud.tamper(yard.cloud.things("life/acme")[0].id, null);
  const second = await yard.deploy("life/acme", { operation: "up" });
  expect(second.steps).toMatchObject([
    { name: "installPlugins", status: "succeeded" },
    { name: "refresh", changes: { delete: 1, same: 2 } },
    { name: "up", changes: { create: 1, same: 2 } },
  ]);
  expect(second.programDigest).toBe(first.programDigest);
  expect(await yard.client.stack("life/acme")).toMatchObject({
    program: "things",
    resources: 3,
    outputs: { count: 2 },
  });

  const urn = "urn:pulumi:acme::life::ledger:index:Thing::c";
  const targeted = await yard.deploy("life/acme", {
    operation: "up",
    set: { things: { c: {}, d: {} } },
    targets: [urn],
  });
  expect(targeted).toMatchObject({ error: null, changes: { create: 1 } });
  const partial = await yard.deploy("life/acme", { operation: "destroy", targets: [urn], ...quickly });
  expect(stepsOf(partial)).toContain("removeStack skipped");
  expect(yard.cloud.things("life/acme")).toHaveLength(2);

  const last = await yard.deploy("life/acme", { operation: "destroy" });
  expect(stepsOf(last)).toEqual(
    ["installPlugins", "refresh", "destroy", "removeStack"].map((name) => `${name} succeeded`),
  );
  expect([yard.cloud.things("life/acme"), (await yard.state("life/acme")).exists]).toEqual([[], false]);
  await expect(yard.client.stack("life/acme")).rejects.toMatchObject({ code: "stack_not_found" });
  expect((await yard.client.deployments({ project: "life", stack: "acme" })).items).toHaveLength(5);
});

describe.concurrent("queues", () => {
  test("twenty requests to one stack run in order and never overlap, and the queue ends when idle", async () => {
    const tags = Array.from({ length: 20 }, (_, index) => `request ${index}`);
    const ids: string[] = [];
    for (const tag of tags)
      ids.push((await yard.submit("order/one", yard.things({ tag, things: { a: { delayMs: 20 } } }, quickly))).id);
    for (const id of ids) expect((await yard.client.wait(id)).status).toBe("succeeded");

    const ledger = yard.cloud.ledger({ stack: "order/one" });
    expect(ledger.map(({ event, tag }) => `${event} ${tag}`)).toEqual(
      tags.flatMap((tag) => [`start ${tag}`, `end ${tag}`]),
    );
    expect(overlaps(ledger)).toEqual([]);
    const queue = yard.temporal.workflow.getHandle("stack/order/one");
    await until(async () => (await queue.describe()).status.name === "COMPLETED");
    expect(
      (await queue.fetchHistory()).events?.[0].workflowExecutionStartedEventAttributes?.continuedExecutionRunId,
    ).toBeTruthy();
  });

  test("two stacks run at the same time", async () => {
    const stacks = ["both/one", "both/two"];
    const accepted = await Promise.all(
      stacks.map((stack) => yard.submit(stack, yard.things({ things: { a: { gate: "both" } } }))),
    );
    // Neither create can end before the gate opens.
    await Promise.all(stacks.map((stack) => yard.cloud.sees({ stack, event: "start" })));
    yard.cloud.put("both");
    for (const { id } of accepted) expect((await yard.client.wait(id)).status).toBe("succeeded");
  });

  test("a stack remembers an up, but not a preview, and omitted fields resolve when a deployment starts", async () => {
    const config = { region: "eu", port: 8080, flags: { beta: true }, version: "1.10", "other:name": "no", old: "x" };
    await yard.submit(
      "memo/a",
      yard.things({ tag: "v1", showConfig: true }, { config, secrets: { spare: "unused" }, ...quickly }),
    );
    await yard.submit("memo/a", {
      operation: "preview",
      set: { tag: "previewed" },
      config: { region: "us" },
      ...quickly,
    });
    const patch = { set: { things: { b: {} } }, config: { old: null }, secrets: { spare: null } };
    const last = await yard.deploy("memo/a", { operation: "up", ...patch, ...quickly });

    expect(last.outputs?.config).toEqual({
      ...{ "memo:region": "eu", "memo:port": "8080", "memo:flags": '{"beta":true}' },
      ...{ "memo:version": "1.10", "other:name": "no" },
    });
    const stack = await yard.client.stack("memo/a");
    expect([stack.inputs.tag, stack.inputs.things, stack.secrets]).toEqual(["v1", { b: {} }, {}]);
  });
});

test("a failure names the resource and the provider's message, and its compensation runs", async () => {
  const failed = await yard.deploy(
    "fail/a",
    yard.things({ things: { db: { fail: "quota exceeded: 429 Too Many Requests" } } }),
  );
  expect(failed.error).toEqual({
    code: "resource_failed",
    message: 'ledger:index:Thing "db": quota exceeded: 429 Too Many Requests',
    resources: [
      { urn: "urn:pulumi:a::fail::ledger:index:Thing::db", message: "quota exceeded: 429 Too Many Requests" },
    ],
  });
  // However passing the error looks, an up is not tried again.
  expect(failed.steps.slice(-3)).toMatchObject([
    { name: "up", status: "failed", attempts: 1 },
    { name: "cancel", status: "succeeded" },
    { name: "cleanup", status: "succeeded" },
  ]);
  expect(failed.progress.percent).toBeLessThan(100);
  // What it made before it failed counts: here, the stack's own resource.
  expect((await yard.client.stack("fail/a")).resources).toBe(1);
  await expect(yard.temporal.workflow.getHandle(`deployment/${failed.id}`).result()).rejects.toMatchObject({
    cause: { type: "resource_failed" },
  });
});

test("progress comes from engine events, and a client that reconnects misses nothing and sees nothing twice", async () => {
  const things = { a: {}, b: {}, c: {}, d: {} };
  const first = await yard.deploy("events/a", yard.things({ things }));
  const { id } = await yard.submit(
    "events/a",
    yard.things({ things: { ...things, c: { gate: "events" } }, tag: "2", chain: true }, quickly),
  );

  const seen: DeploymentEvent[] = [];
  for (let over = false; !over;) {
    over = true;
    // Each connection is dropped after one event.
    for await (const event of yard.client.events(id, { after: seen.at(-1)?.seq })) {
      seen.push(event);
      if (event.type === "resource" && event.data.name === "c" && event.data.status === "started") await whileWaiting();
      over = false;
      break;
    }
  }
  async function whileWaiting() {
    const expected = { phase: "up", done: 3, total: 5, percent: 69, current: "ledger:index:Thing c" };
    const workflow = yard.temporal.workflow.getHandle(`deployment/${id}`);
    await until(async () => (await workflow.query<{ done: number }>("progress")).done === 3);
    expect(await workflow.query("progress")).toEqual(expected);
    const details = async () =>
      (await workflow.describe()).raw.pendingActivities?.[0]?.heartbeatDetails?.payloads?.[0].data;
    await expect
      .poll(async () => JSON.parse(Buffer.from((await details()) ?? "null").toString()), { timeout: 60_000 })
      .toEqual(expected);
    yard.cloud.put("events");
  }

  const all = async (of: string) => {
    const events: DeploymentEvent[] = [];
    for await (const event of yard.client.events(of)) events.push(event);
    return events;
  };
  expect(seen).toEqual(await all(id));
  expect(seen.map(({ seq }) => seq)).toEqual(seen.map((_, index) => index + 1));
  const percents = seen.flatMap((event) => (event.type === "progress" ? event.data.percent : []));
  expect(percents).toEqual(percents.toSorted((a, b) => a - b));
  expect(percents.filter((percent) => percent === 100)).toHaveLength(1);
  // A first up has no earlier run to take a total from.
  expect(
    (await all(first.id)).flatMap((event) => (event.type === "progress" ? [event.data.total] : [])),
  ).not.toContainEqual(expect.any(Number));
  expect(
    (await yard.fetch(`/v1/deployments/${id}/events`, { headers: { "last-event-id": `${seen.length}` } })).status,
  ).toBe(204);
});

test("the deploy workflow goes through the queue, returns the result, and takes no secret", async () => {
  const argument = { project: "flow", stack: "a", program: "things", inputs: { cloud: yard.cloud.dir } };
  const start = ["workflow", "execute", "--type", "deploy", "--task-queue", "stackyard", "-o", "json"];
  const { result } = JSON.parse(await yard.temporalCli([...start, "--input", JSON.stringify(argument)]));
  expect(result).toMatchObject({ status: "succeeded", outputs: { count: 1 }, changes: { create: 2 } });
  expect(await yard.client.deployment(result.id)).toMatchObject({ source: "workflow", sequence: 1 });

  const query =
    "WorkflowType='deployment' AND StackyardProject='flow' AND StackyardStack='a' AND StackyardOperation='up' AND StackyardStatus='succeeded'";
  await until(async () => (await yard.temporal.workflow.count(query)).count === 1);

  for (const [index, more] of [
    { secrets: { password: "x" } },
    { set: { pin: "4711" } },
    { progam: "typo" },
  ].entries()) {
    const run = yard.temporal.workflow.execute("deploy", {
      workflowId: `refused-${index}`,
      taskQueue: "stackyard",
      args: [{ ...argument, ...more }],
    });
    await expect(run).rejects.toMatchObject({ cause: { type: "invalid_request" } });
  }
});

test("a run sees an allow-listed environment and a private folder, and leaves nothing behind", async () => {
  const { outputs } = await yard.deploy("env/a", yard.things({ showEnv: true }));
  const env = outputs?.env as Record<string, string>;
  expect(Object.keys(env).filter((name) => /^(STACKYARD_(?!RUN$)|TEMPORAL_|UNRELATED)/.test(name))).toEqual([]);
  expect(env.PULUMI_CONFIG_PASSPHRASE).toBe("[secret]");
  const workRoot = join(env.TMPDIR, "..", "..");
  expect(workRoot.startsWith(join(yard.dir, "runs"))).toBe(true);
  expect(join(env.HOME, "..")).toBe(join(env.TMPDIR, ".."));
  expect(readdirSync(workRoot, { recursive: true })).toEqual(["leaving"]);
  expect(processesUnder(yard.dir).filter(({ command }) => command.includes("ledger.mjs"))).toEqual([]);
});

test("a lock that is not ours stays, and unlock removes it", async () => {
  await yard.deploy("lock/a", yard.things());
  yard.plantLock("lock/a", { pid: 4242, username: "dana", hostname: "laptop" });
  const blocked = await yard.deploy("lock/a", { operation: "up", set: { tag: "blocked" }, ...quickly });
  expect(blocked.error).toMatchObject({ code: "locked", message: expect.stringContaining("dana@laptop (pid 4242)") });
  expect((await yard.state("lock/a")).locks).toEqual(["planted.json"]);
  expect((await yard.client.stack("lock/a")).inputs.tag).toBeUndefined();

  expect((await yard.cli(["unlock", "lock/a"])).stdout).toContain("removed the lock of dana@laptop");
  expect((await yard.deploy("lock/a", { operation: "up", ...quickly })).status).toBe("succeeded");

  // What a kill leaves in the instant in which a lock is written.
  writeFileSync(join(yard.locksDir("lock/a"), "cut-off.json.1.tmp"), "");
  expect((await yard.deploy("lock/a", { operation: "up", ...quickly })).error?.code).toBe("locked");
  expect((await yard.cli(["unlock", "lock/a"])).stdout).toContain("removed the lock of an unknown holder");
});

test("the file backend writes no attribute files, since a kill can leave one empty and its stack unreadable", async () => {
  await yard.deploy("attrs/a", yard.things());
  const files = readdirSync(join(yard.dir, "state"), { recursive: true, encoding: "utf8" });
  expect(files).toContain(".pulumi/stacks/attrs/a.json");
  expect(files.filter((file) => file.endsWith(".attrs"))).toEqual([]);
});
