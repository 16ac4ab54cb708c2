import { once } from "node:events";
import type { Progress } from "../../model/deployment.js";
import type { RunProcesses, RunRecord } from "../../model/run.js";
import { isOutage } from "../../store/connect.js";
import { endRun, findRun, liveRunOf, type RunIdentity, type RunStatus } from "../../store/runs.js";
import { fromJson } from "../../store/tables.js";
import type { Context } from "../context.js";
import { leaveIfUnwanted, reportProgress } from "../heartbeat.js";
import { bootId, isAlive, killTree } from "./processes.js";

const POLL_MS: number = 250;

/** Waits for a run's result, wherever its runner is, and records the loss of one that has died. */
export async function follow(context: Context, key: string): Promise<RunRecord> {
  const { db } = context.store;
  for (;;) {
    const pause = new AbortController();
    const timer = setTimeout(() => pause.abort(), POLL_MS);
    const nudged = once(context.launcher.ends, key, { signal: pause.signal }).catch(() => undefined);
    try {
      const run = await findRun(db, key);
      if (!run) throw new Error(`The run ${key} is not on record.`);
      if (run.result !== null) return fromJson<RunRecord>(run.result);
      if (await settleIfDead(context, run)) continue;
      const row = await db
        .selectFrom("deployments")
        .select("progress")
        .where("id", "=", run.deployment_id)
        .executeTakeFirst();
      if (row) reportProgress(context, run.deployment_id, run.stack_id, fromJson<Progress>(row.progress));
      // A worker that shuts down sees its own runners out.
      leaveIfUnwanted(run.site === context.site);
      await nudged;
    } catch (error) {
      if (!isOutage(error)) throw error;
      leaveIfUnwanted(false);
      await nudged;
    } finally {
      clearTimeout(timer);
      pause.abort();
    }
  }
}

/** Returns once no engine of this stack is running. */
export async function waitOutRuns(context: Context, stackId: string): Promise<void> {
  for (let run; (run = await liveRunOf(context.store.db, stackId));) await follow(context, run.key);
}

/** On its own host a dead runner can be seen, and its tree ended. From anywhere else, only its deadline is proof. */
async function settleIfDead({ store, site, log }: Context, run: RunStatus): Promise<boolean> {
  const { runner, marker, bootId: boot } = fromJson<RunProcesses>(run.processes);
  const here = run.site === site && boot === bootId();
  const seenDead = here && !isAlive(runner);
  if (!seenDead && run.now < run.deadline_at) return false;
  log.warn({ stack: run.stack_id, deployment: run.deployment_id, step: run.step }, "runner lost");
  if (seenDead) await killTree(marker, runner);
  const identity = { key: run.key, deploymentId: run.deployment_id, step: run.step as RunIdentity["step"] };
  await endRun(store.db, identity, { outcome: "lost", clean: false }, !seenDead);
  // A runner that is frozen together with its watchdog must not wake beside its successor.
  if (here && !seenDead && (await findRun(store.db, run.key))?.result) await killTree(marker, runner);
  return true;
}
