// A large store, a large rollout, and a long life.
import { setTimeout as sleep } from "node:timers/promises";
import { pino } from "pino";
import { loadSettings } from "../cli/settings.js";
import type { Rollout } from "../client/sdk/index.js";
import { openServices, closeServices } from "../client/services.js";
import { emptySpec } from "../model/spec.js";
import { finalize } from "../store/finish.js";
import { Keyring } from "../store/keyring.js";
import { withDeployment } from "../store/rows.js";
import { processesUnder } from "../test/support/service.js";
import { until } from "../test/support/until.js";
import type { Yard } from "../test/support/yard.js";
import { report, sample, spread, timed } from "./figures.js";
import { memoryMiB, succeed, withYard } from "./service.js";

async function plantStacks(yard: Yard, count: number): Promise<string[]> {
  const keys = new Keyring(yard.env.STACKYARD_ENCRYPTION_KEY);
  const ids = Array.from({ length: count }, (_, index) => `fleet/tenant-${index}`);
  for (let at = 0; at < count; at += 500) {
    const some = ids.slice(at, at + 500);
    const spec = { ...emptySpec, program: "bench", inputs: { resources: 1 } };
    const rows = some.map((id) => ({
      id,
      project: "fleet",
      stack: id.slice(6),
      listed: 1,
      program: "bench",
      spec: keys.seal(spec, id),
    }));
    await yard.db.insertInto("stacks").values(rows).execute();
    await yard.db
      .insertInto("labels")
      .values(some.map((stack_id, n) => ({ stack_id, key: "tier", value: n % 100 ? "free" : "paid" })))
      .execute();
  }
  return ids;
}

export function lists(): Promise<void> {
  return withYard(
    async (yard) => {
      const ids = await plantStacks(yard, 10_000);
      const {
        id: _id,
        n: _n,
        ...model
      } = await yard
        .submit("model/a", yard.things())
        .then(() => yard.db.selectFrom("deployments").selectAll().executeTakeFirstOrThrow());
      for (let at = 0; at < 100_000; at += 500) {
        const rows = Array.from({ length: 500 }, (_, n) => ({
          ...{
            ...model,
            idempotency_key: null,
            id: `dep_${at + n}`,
            project: "fleet",
            stack_id: ids[(at + n) % ids.length] ?? "",
            finished_at: Date.now(),
          },
          status: n === 0 ? ("failed" as const) : ("succeeded" as const),
        }));
        await yard.db.insertInto("deployments").values(rows).execute();
      }
      const pages: Record<string, () => Promise<unknown>> = {
        "50 of 10,000 stacks": () => yard.client.stacks({ cursor: "fleet/tenant-5000" }),
        "50 stacks by a label that 1% have": () => yard.client.stacks({ selector: "tier=paid" }),
        "50 of 100,000 deployments": () => yard.client.deployments({ cursor: "50000" }),
        "50 failed deployments of a project": () => yard.client.deployments({ project: "fleet", status: "failed" }),
        "one stack's deployments": () => yard.client.deployments({ project: "fleet", stack: "tenant-77" }),
      };
      for (const [name, read] of Object.entries(pages))
        report(`A page of ${name}`, spread(await sample(21, () => timed(read))));
    },
    { workers: 0 },
  );
}

async function rollOut(yard: Yard, set: { resources: number }, maxParallel: number): Promise<string> {
  const start = performance.now();
  const { id } = await yard.client.startRollout({ project: "fleet", set, waves: [1, "10%", "100%"], maxParallel });
  let rollout: Rollout;
  while ((rollout = await yard.client.rollout(id)).status === "running") await sleep(1000);
  if (rollout.status !== "succeeded") throw new Error(`The rollout is ${rollout.status}: ${rollout.reason}`);
  const seconds = (performance.now() - start) / 1000;
  let [runs, longest] = [0, 0];
  for await (const { runId, workflowId } of yard.temporal.workflow.list({ query: `WorkflowId="rollout/${id}"` })) {
    [runs, longest] = [
      runs + 1,
      Math.max(longest, (await yard.temporal.workflow.getHandle(workflowId, runId).describe()).historyLength),
    ];
  }
  return `${rollout.counts.succeeded} succeeded in ${seconds.toFixed(0)} s; ${longest} history events in the longest of ${runs} runs`;
}

/** The rollout's workflow, its activity and the store are real. This loop stands in for each stack's deployment. */
export function hugeRollout(): Promise<void> {
  return withYard(async (yard) => {
    await plantStacks(yard, 10_000);
    // Paused, no stack's own workflow is started.
    await yard.client.pauseAll();
    const services = await openServices(await loadSettings({}, yard.env), pino({ level: "silent" }));
    const { store } = services;
    let rolling = true;
    const standIn = (async (): Promise<void> => {
      for (; rolling; await sleep(50)) {
        const queued = await store.db.selectFrom("deployments").select("id").where("status", "=", "queued").execute();
        for (const { id } of queued)
          await withDeployment(store.db, id, (db, row, stack) => finalize({ ...store, db }, row, stack, null));
      }
    })();
    report(
      "A rollout of 10,000 stacks, deployments stood in for",
      await rollOut(yard, { resources: 2 }, 200).finally(() => (rolling = false)),
    );
    await standIn.finally(() => closeServices(services));
  });
}

/** 50 stacks, each deployed ten times, the second time by a rollout. */
export function longLife(): Promise<void> {
  return withYard(async (yard) => {
    const first = { operation: "up", program: "bench", inputs: { resources: 1 }, config: { key0: "plain" } } as const;
    await Promise.all(Array.from({ length: 50 }, (_, index) => succeed(yard, `fleet/tenant-${index}`, first)));
    const memory = (): number => Math.round(memoryMiB(yard.workers[0]?.child.pid));
    const readings = [memory()];
    report("A rollout of 50 stacks, with the real engine", await rollOut(yard, { resources: 2 }, 20));
    for (readings.push(memory()); readings.length < 10; readings.push(memory())) {
      await Promise.all(
        Array.from({ length: 50 }, (_, index) =>
          succeed(yard, `fleet/tenant-${index}`, { operation: "up", refresh: false }),
        ),
      );
    }
    report(
      "The worker's memory after each 50 of 500 deployments",
      `${readings.join(", ")} MiB`,
      "flat",
      (readings[9] ?? 0) < 1.1 * Math.max(...readings.slice(0, 5)),
    );

    await until(async () => (await yard.temporal.workflow.count('ExecutionStatus="Running"')).count === 0);
    // Runners beyond the spares wait a few seconds for more work.
    await sleep(5000);
    const left = processesUnder(yard.dir).filter(({ command }) => /pulumi |runner\/main/.test(command));
    report(
      "With 50 idle stacks",
      `no open workflow; ${left.length} engines and runners`,
      "only the two spares",
      left.length === 2,
    );
  });
}
