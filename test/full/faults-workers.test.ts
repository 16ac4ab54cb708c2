// What happens to an update when its worker, Temporal or its workflows fail.
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { overlaps } from "../chaos/judge.js";
import { expectOneWholeRun, impatient, midCreate } from "../support/faults.js";
import { startProxy } from "../support/proxy.js";
import { isRunning, type Service } from "../support/service.js";
import { until } from "../support/until.js";
import { startYard, type Yard } from "../support/yard.js";

let yard: Yard;
beforeAll(async () => void (yard = await startYard({ settings: impatient, workers: 0, ownTemporal: true })));
afterAll(() => yard.stop());

const workflow = (id: string, runId?: string) => yard.temporal.workflow.getHandle(id, runId);
/** Waits until this worker is the one that follows the deployment's engine. */
const followedBy = (id: string, worker: Service) =>
  until(async () =>
    (await workflow(`deployment/${id}`).describe()).raw.pendingActivities?.[0]?.lastWorkerIdentity?.startsWith(
      `${worker.child.pid}@`,
    ),
  );

describe("the engine goes on, and another worker follows it", () => {
  let workers: Service[] = [];
  const start = async (...args: Parameters<Yard["startWorker"]>) =>
    workers[workers.push(await yard.startWorker(...args)) - 1];
  afterEach(async () => {
    await Promise.all(workers.map((worker) => worker.kill()));
    workers = [];
  });

  test("when its worker is frozen, and when that worker's successor is killed", async () => {
    const first = await start("host-1");
    const { id, open } = await midCreate(yard, "worker/frozen");
    await yard.freeze(first.child.pid!);
    const second = await start("host-2");
    await followedBy(id, second);
    await second.kill();
    // The frozen worker wakes with an activity that is no longer its own.
    first.child.kill("SIGCONT");
    await followedBy(id, first);
    open();
    await expectOneWholeRun(yard, "worker/frozen", id);
  });

  test("when the worker that started it is killed, and it ends with no worker there", async () => {
    const first = await start("host-1");
    const { id, run, open } = await midCreate(yard, "worker/killed");
    await first.kill();
    const waiting = await yard.submit("worker/later", yard.things());
    open();
    await until(() => !isRunning(run.runner.pid));
    await start("host-2");
    await expectOneWholeRun(yard, "worker/killed", id);
    expect((await yard.final(waiting.id)).status).toBe("succeeded");
  });

  test("when its worker is cut off from Temporal", async ({ onTestFinished }) => {
    const proxy = await startProxy(yard.env.TEMPORAL_ADDRESS);
    onTestFinished(() => proxy.stop());
    await start("host-1", { TEMPORAL_ADDRESS: proxy.address });
    const { id, open } = await midCreate(yard, "worker/cut");
    proxy.cut();
    await followedBy(id, await start("host-2"));
    open();
    await expectOneWholeRun(yard, "worker/cut", id);
  });

  test("in an upgrade: on SIGTERM the old worker takes no new work, and waits for its runner", async () => {
    const old = await start("host-1");
    const { id, open } = await midCreate(yard, "worker/upgraded");
    old.child.kill("SIGTERM");
    await old.says("Stopping");
    const next = await yard.submit("worker/next", yard.things());
    await start("host-2");
    expect((await yard.final(next.id)).status).toBe("succeeded");
    expect([old.running, old.output.includes(next.id)]).toEqual([true, false]);
    open();
    expect(await old.exited).toBe(0);
    await expectOneWholeRun(yard, "worker/upgraded", id);
  });

  test("under --supervise, as in the image, where the restarted worker counts the slots of the runners that it inherits", async () => {
    const supervisor = await start("host-1", {}, ["--supervise", "--slots", "1"]);
    const { id, open } = await midCreate(yard, "worker/supervised");
    process.kill(JSON.parse(supervisor.output.split("\n")[0]).pid, "SIGKILL");
    await until(() => supervisor.output.match(/worker ready/g)?.length === 2);
    const other = await yard.submit("worker/slotless", yard.things());
    await until(
      async () =>
        (await workflow(`deployment/${other.id}`).describe()).raw.pendingActivities?.find(
          (a) => a.activityType?.name === "createStack",
        )?.lastHeartbeatTime,
    );
    expect((await yard.state("worker/slotless")).exists).toBe(false);
    open();
    await expectOneWholeRun(yard, "worker/supervised", id);
    expect((await yard.final(other.id)).status).toBe("succeeded");
    expect(await supervisor.kill("SIGTERM")).toBe(0);
  });

  test("and a worker that lacks the program takes it from the store", async () => {
    await start("host-1", { STACKYARD_PROGRAMS: join(yard.dir, "cloud", "things") });
    expect(await yard.deploy("worker/lacking", yard.things())).toMatchObject({ error: null, outputs: { count: 1 } });
  });
});

describe("in Temporal", () => {
  let worker: Service;
  beforeAll(async () => void (worker = await yard.startWorker()));
  afterAll(() => worker.kill());
  const reset = (id: string) =>
    yard.temporalCli(["workflow", "reset", "--workflow-id", id, "--type", "FirstWorkflowTask", "--reason", "test"]);
  const queueNext = (stack: string) => yard.submit(stack, { operation: "up", set: { tag: "second" }, refresh: false });

  test.concurrent.for([
    ["Terminate of the stack's workflow", "t-stack", (_id, stack) => workflow(`stack/${stack}`).terminate()],
    ["Reset of the stack's workflow", "r-stack", (_id, stack) => reset(`stack/${stack}`)],
    ["Reset of the deployment's workflow", "r-deployment", (id) => reset(`deployment/${id}`)],
  ] as [string, string, (id: string, stack: string) => Promise<unknown>][])(
    "%s disturbs neither the update nor the queue",
    async ([, name, act]) => {
      const stack = `temporal/${name}`;
      const { id, open } = await midCreate(yard, stack);
      const next = await queueNext(stack);
      await act(id, stack);
      // Whatever was started in its place has had its chance to start a second engine.
      await until(async () => {
        const [queue, deployment] = [
          await workflow(`stack/${stack}`).describe(),
          await workflow(`deployment/${id}`).describe(),
        ];
        const activity = deployment.raw.pendingActivities?.find(({ activityType }) => activityType?.name === "up");
        return queue.status.name === "RUNNING" && activity?.lastHeartbeatTime;
      });
      open();
      await expectOneWholeRun(yard, stack, id);
      expect((await yard.final(next.id)).status).toBe("succeeded");
      expect(overlaps(yard.cloud.ledger({ stack }))).toEqual([]);
    },
  );

  test.concurrent("Terminate of the deployment's workflow stops its engine before the next one starts", async () => {
    const stack = "temporal/t-deployment";
    const { id, open } = await midCreate(yard, stack);
    const next = await queueNext(stack);
    await workflow(`deployment/${id}`).terminate();
    await yard.cloud.interrupted(stack);
    expect((await yard.client.deployment(next.id)).status).toBe("queued");
    open();
    expect(await yard.final(id)).toMatchObject({ status: "cancelled", error: { code: "terminated" } });
    expect((await yard.final(next.id)).status).toBe("succeeded");
    expect([overlaps(yard.cloud.ledger({ stack })), yard.cloud.things(stack).length]).toEqual([[], 2]);

    // Reset of a deployment that is over runs nothing.
    const before = yard.cloud.ledger({ stack }).length;
    await reset(`deployment/${next.id}`);
    await workflow(`deployment/${next.id}`).result();
    expect(yard.cloud.ledger({ stack })).toHaveLength(before);
  });

  test("while the server is down, an update goes on and the API accepts work, which runs later", async () => {
    const { id, open } = await midCreate(yard, "temporal/down");
    await yard.stopTemporal();
    const accepted = await yard.submit("temporal/accepted", yard.things());
    expect(await (await yard.fetch("/readyz")).json()).toEqual({ status: "ok", temporal: "unreachable" });
    open();
    await yard.cloud.sees({ stack: "temporal/down", name: "b", event: "end" });
    await yard.startTemporal();
    await expectOneWholeRun(yard, "temporal/down", id);
    expect((await yard.final(accepted.id)).status).toBe("succeeded");
  });
});
