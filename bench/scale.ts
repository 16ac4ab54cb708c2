// A large store, a large rollout, and a long life.
import { range } from "es-toolkit";
import { setTimeout as sleep } from "node:timers/promises";
import type { DeploymentRequest } from "../client/sdk/index.js";
import { rolloutWorkflowId } from "../model/names.js";
import { processesUnder } from "../test/support/service.js";
import { until } from "../test/support/until.js";
import type { Yard } from "../test/support/yard.js";
import { report, sample, spread } from "./figures.js";
import { plantDeployments, plantStacks, tenantId, withStandIn } from "./large-fleet.js";
import { memoryMiB, succeed, withYard } from "./service.js";

const pageRounds = 21;
const rolloutPollMs = 1000;
const standInPollMs = 50;

export function lists(): Promise<void> {
  return withYard(measurePages, { workers: 0 });
}

async function measurePages(yard: Yard): Promise<void> {
  await plantStacks(yard);
  await plantDeployments(yard);
  const pages: Record<string, () => Promise<unknown>> = {
    "50 of 10,000 stacks": () => yard.client.stacks({ cursor: "fleet/tenant-5000" }),
    "50 stacks by a label that 1% have": () => yard.client.stacks({ selector: "tier=paid" }),
    "50 of 100,000 deployments": () => yard.client.deployments({ cursor: "50000" }),
    "50 failed deployments of a project": () => yard.client.deployments({ project: "fleet", status: "failed" }),
    "one stack's deployments": () => yard.client.deployments({ project: "fleet", stack: "tenant-77" }),
  };
  for (const [name, read] of Object.entries(pages)) report(`A page of ${name}`, spread(await sample(pageRounds, read)));
}

/** Rolls a change out to the whole fleet, and describes how long that took and how long its history grew. */
async function rollOut(yard: Yard, maxParallel: number): Promise<string> {
  const start = performance.now();
  const request = { project: "fleet", set: { resources: 2 }, waves: [1, "10%", "100%"], maxParallel };
  let rollout = await yard.client.startRollout(request);
  while (rollout.status === "running") {
    await sleep(rolloutPollMs);
    rollout = await yard.client.rollout(rollout.id);
  }
  if (rollout.status !== "succeeded") throw new Error(`The rollout is ${rollout.status}: ${rollout.reason}`);
  const seconds = (performance.now() - start) / 1000;

  const lengths = await historyLengths(yard, rolloutWorkflowId(rollout.id));
  const history = `${Math.max(...lengths)} history events in the longest of ${lengths.length} runs`;
  return `${rollout.counts.succeeded} succeeded in ${seconds.toFixed(0)} s; ${history}`;
}

/** The number of events in each of a workflow's runs. */
async function historyLengths({ temporal }: Yard, workflowId: string): Promise<number[]> {
  const lengths: number[] = [];
  for await (const { runId } of temporal.workflow.list({ query: `WorkflowId="${workflowId}"` })) {
    const { historyLength } = await temporal.workflow.getHandle(workflowId, runId).describe();
    lengths.push(historyLength);
  }
  return lengths;
}

/** The rollout's workflow, its activity and the store are real. A loop stands in for each stack's deployment. */
export function hugeRollout(): Promise<void> {
  return withYard(async (yard) => {
    await plantStacks(yard);
    await withStandIn(yard, standInPollMs, async () => {
      report("A rollout of 10,000 stacks, deployments stood in for", await rollOut(yard, 200));
    });
  });
}

const livedStacks = 50;
const deploymentsPerStack = 10;
/** Memory counts as flat if the last reading is less than this many times the highest of the first half. */
const flatGrowth = 1.1;
const spareRunners = 2;

/** Deploys 50 stacks ten times each, the second time by a rollout, and watches the worker's memory. */
export function longLife(): Promise<void> {
  return withYard(async (yard) => {
    const readings: number[] = [];
    const readMemory = (): number => Math.round(memoryMiB(yard.workers[0]?.child.pid));
    const deployAll = (request: DeploymentRequest): Promise<unknown> =>
      Promise.all(range(livedStacks).map((index) => succeed(yard, tenantId(index), request)));

    await deployAll({ operation: "up", program: "bench", inputs: { resources: 1 }, config: { key0: "plain" } });
    readings.push(readMemory());
    report("A rollout of 50 stacks, with the real engine", await rollOut(yard, 20));
    readings.push(readMemory());
    while (readings.length < deploymentsPerStack) {
      await deployAll({ operation: "up", refresh: false });
      readings.push(readMemory());
    }

    const earlyPeak = Math.max(...readings.slice(0, deploymentsPerStack / 2));
    report("The worker's memory after each 50 of 500 deployments", `${readings.join(", ")} MiB`, {
      text: "flat",
      met: (readings.at(-1) ?? 0) < flatGrowth * earlyPeak,
    });
    await reportIdle(yard);
  });
}

async function reportIdle(yard: Yard): Promise<void> {
  await until(async () => {
    const { count } = await yard.temporal.workflow.count('ExecutionStatus="Running"');
    return count === 0;
  });
  const countProcesses = (): number =>
    processesUnder(yard.dir).filter(({ command }) => /pulumi |runner\/main/.test(command)).length;
  // Runners beyond the spares wait a few seconds for more work, and then end. If they never do, the row says so.
  await until(() => countProcesses() === spareRunners).catch(() => undefined);
  const left = countProcesses();
  report("With 50 idle stacks", `no open workflow; ${left} engines and runners`, {
    text: "only the two spares",
    met: left === spareRunners,
  });
}
