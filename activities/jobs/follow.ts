import { once } from "node:events";
import { bootId, isAlive, killTree } from "../../engine/runner/processes.js";
import { isOutage } from "../../model/outage.js";
import type { RunIdentity, RunRecord } from "../../model/runs/run.js";
import { endRun } from "../../service/runs/runs.js";
import { readProgress } from "../../store/deployments.js";
import { discountOutage, findRun, type RunStatus } from "../../store/runs.js";
import type { Db } from "../../store/tables.js";
import type { Context } from "../session/context.js";

const POLL_MS = 250;

/** Waits for a run's result, wherever its runner is, and records the loss of a runner that has died. */
export async function follow(context: Context, key: string): Promise<RunRecord> {
  while (true) {
    // A runner that this worker started reports its end. The listener is added before the store is read, so that the
    // report cannot be missed.
    const signal = AbortSignal.timeout(POLL_MS);
    const endedOrTimeUp = once(context.launcher.ends, key, { signal }).catch(() => undefined);
    const record = await lookAtRun(context, key);
    if (record) return record;
    await endedOrTimeUp;
  }
}

/** Returns the run's result if it has one, and else reports its progress. An outage of the store is waited out. */
async function lookAtRun(context: Context, key: string): Promise<RunRecord | undefined> {
  const { store, task } = context;
  try {
    const run = await findRunInTime(store.db, key);
    if (!run) throw new Error(`The run ${key} is not on record.`);
    if (run.result !== null) return run.result;
    const lost = await endIfLost(context, run);
    if (lost) return lost;
    task.reportProgress(run.deployment_id, run.stack_id, await readProgress(store.db, run.deployment_id));
    // A worker that shuts down waits for its own runners anyway.
    task.handOverIfUnwanted({ stayThroughShutdown: run.site === context.site });
  } catch (error) {
    if (!isOutage(error)) throw error;
    task.handOverIfUnwanted();
  }
  return undefined;
}

/** Before a run counts as overdue, its deadline is extended by any time for which the store was down. */
async function findRunInTime(db: Db, key: string): Promise<RunStatus | undefined> {
  const run = await findRun(db, key);
  if (!run || run.result !== null || run.now < run.deadline_at) return run;
  await discountOutage(db);
  return findRun(db, key);
}

/**
 * Ends the run if its runner is dead. On the runner's host that can be seen directly, and its processes are killed. Any
 * other host has to wait for the run's deadline.
 */
async function endIfLost({ store, site, log }: Context, run: RunStatus): Promise<RunRecord | null> {
  const processes = run.processes;
  const { runner, marker } = processes;
  const isLocal = run.site === site && processes.bootId === bootId();
  const seenDead = isLocal && !isAlive(runner);
  if (!seenDead && run.now < run.deadline_at) return null;

  const about = { stack: run.stack_id, deployment: run.deployment_id, step: run.step };
  // This also kills a runner that is frozen together with its watchdog, so that it cannot wake beside its successor.
  const survivors = isLocal ? await killTree(marker, runner) : [];
  if (survivors.length > 0) {
    log.error({ ...about, survivors }, "processes of a lost run cannot be killed, so the stack waits until they end");
    return null;
  }

  log.warn(about, "runner lost");
  const identity = { key: run.key, deploymentId: run.deployment_id, step: run.step as RunIdentity["step"] };
  await endRun(store.db, identity, { outcome: "lost", clean: false }, !isLocal);
  const ended = await findRun(store.db, run.key);
  return ended?.result ?? null;
}
