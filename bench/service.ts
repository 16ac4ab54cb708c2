import { readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { DeploymentRequest } from "../client/sdk/index.js";
import { processesUnder } from "../test/support/service.js";
import { tool } from "../test/support/tools.js";
import { fixturePrograms, startYard, type Yard, type YardOptions } from "../test/support/yard.js";
import { plantPlugins } from "./work.js";

/** The service with its default settings, on the newest Pulumi CLI. */
export async function withYard(work: (yard: Yard) => Promise<void>, options: YardOptions = {}): Promise<void> {
  const programs = [join(import.meta.dirname, "programs"), fixturePrograms];
  const yard = await startYard({
    pulumi: await tool("pulumi-current"),
    programs,
    settings: { sweepSeconds: null, engine: null },
    ...options,
  });
  plantPlugins(join(yard.dir, "host-1", "plugins"));
  await work(yard).finally(() => yard.stop());
}

export async function succeed(yard: Yard, stack: string, request: DeploymentRequest): Promise<void> {
  const { status, error } = await yard.deploy(stack, request);
  if (status !== "succeeded") throw new Error(`${stack}: ${status}: ${error?.message}`);
}

/** Lets the worker replace its spare runners, so that no contender shares the cores with that. */
export const idle = (): Promise<void> => sleep(1000);

export function memoryMiB(pid: number | undefined, field: "VmRSS" | "VmHWM" = "VmRSS"): number {
  try {
    return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) / 1024;
  } catch {
    return 0;
  }
}

export const runners = (yard: Yard): number[] =>
  processesUnder(yard.dir).flatMap(({ pid, command }) => (command.includes("runner/main") ? [pid] : []));

/** The highest memory that any runner reaches while `work` runs. */
export async function runnerPeakMiB(yard: Yard, work: () => Promise<unknown>): Promise<number> {
  let peak = 0;
  const look = (): void => runners(yard).forEach((pid) => (peak = Math.max(peak, memoryMiB(pid, "VmHWM"))));
  // Resets the peaks that earlier runs left.
  for (const pid of runners(yard)) await writeFile(`/proc/${pid}/clear_refs`, "5").catch(() => undefined);
  const timer = setInterval(look, 200);
  await work().finally(() => clearInterval(timer));
  look();
  return peak;
}
