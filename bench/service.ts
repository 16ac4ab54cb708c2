import { readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { DeploymentRequest } from "../client/sdk/index.js";
import { processesUnder } from "../test/support/service.js";
import { tool } from "../test/support/tools.js";
import { fixturePrograms, startYard, type Yard, type YardOptions } from "../test/support/yard.js";
import { timed } from "./figures.js";
import { plantPlugins } from "./work.js";

const idleMs = 1000;
const memoryPollMs = 200;

/** Runs `work` against the service, with its default settings but no sandbox, and the newest Pulumi CLI. */
export async function withYard(work: (yard: Yard) => Promise<void>, options: YardOptions = {}): Promise<void> {
  const programs = [join(import.meta.dirname, "programs"), fixturePrograms];
  const yard = await startYard({
    pulumi: await tool("pulumi-current"),
    programs,
    fileBackend: true,
    // A null removes the shorter times that the tests use.
    settings: { engine: { retrySeconds: null } },
    ...options,
  });
  plantPlugins(join(yard.dir, "host-1", "plugins"));
  await work(yard).finally(() => yard.stop());
}

export async function succeed(yard: Yard, stack: string, request: DeploymentRequest): Promise<void> {
  const { status, error } = await yard.deploy(stack, request);
  if (status !== "succeeded") throw new Error(`${stack}: ${status}: ${error?.message}`);
}

/** Gives the worker time to replace its spare runners, so that no contender shares the cores with that. */
export function idle(): Promise<void> {
  return sleep(idleMs);
}

export async function timedWhenIdle(work: () => Promise<unknown>): Promise<number> {
  await idle();
  return timed(work);
}

/** A process's present memory (VmRSS) or its peak (VmHWM). It is 0 for a process that has ended. */
export function memoryMiB(pid: number | undefined, field: "VmRSS" | "VmHWM" = "VmRSS"): number {
  try {
    const status = readFileSync(`/proc/${pid}/status`, "utf8");
    const kibibytes = new RegExp(`${field}:\\s+(\\d+)`).exec(status)?.[1];
    return Number(kibibytes ?? 0) / 1024;
  } catch {
    return 0;
  }
}

function runnerPids(yard: Yard): number[] {
  return processesUnder(yard.dir)
    .filter(({ command }) => command.includes("runner/main"))
    .map(({ pid }) => pid);
}

/** The highest memory that any runner reaches while `work` runs. */
export async function runnerPeakMiB(yard: Yard, work: () => Promise<unknown>): Promise<number> {
  let peak = 0;
  function readPeaks(): void {
    for (const pid of runnerPids(yard)) peak = Math.max(peak, memoryMiB(pid, "VmHWM"));
  }
  // Writing 5 to clear_refs makes Linux forget the peak that earlier runs left.
  for (const pid of runnerPids(yard)) await writeFile(`/proc/${pid}/clear_refs`, "5").catch(() => undefined);
  const timer = setInterval(readPeaks, memoryPollMs);
  await work().finally(() => clearInterval(timer));
  readPeaks();
  return peak;
}
