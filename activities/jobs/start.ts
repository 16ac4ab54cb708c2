// Starts a deployment's run, once. Engine steps and hooks both go this way.
import { setTimeout as sleep } from "node:timers/promises";
import type { Job } from "../../engine/job.js";
import type { StepResult } from "../../model/deployments/plan.js";
import { errorFrom } from "../../model/errors.js";
import type { Objection } from "../../model/runs/claim.js";
import type { RunIdentity } from "../../model/runs/run.js";
import { isStopped } from "../../service/runs/runs.js";
import { countLiveRuns, findLiveRun, findRun } from "../../store/runs.js";
import type { Context } from "../session/context.js";
import { currentRows, type Rows } from "../session/rows.js";
import { follow } from "./follow.js";

const SLOT_POLL_MS = 100;

/**
 * Calls `tryToStart` until the run is on record, whoever has started it. Returns a result only if there is to be no
 * run: `tryToStart` gives one if the step needs none, or is not allowed one.
 */
export async function ensureRun(
  context: Context,
  { key, deploymentId, step }: RunIdentity,
  followOnly: boolean | undefined,
  tryToStart: (rows: Rows) => Promise<StepResult | undefined>,
): Promise<StepResult | undefined> {
  const { db } = context.store;
  while (!(await findRun(db, key))) {
    const rows = await currentRows(context, deploymentId);
    const earlierRun = await findLiveRun(db, rows.stack.id);
    if (earlierRun) {
      await follow(context, earlierRun);
      continue;
    }
    if (isStopped(rows.row, step)) return { status: "stopped" };
    if (followOnly) return { status: "requeue" };
    context.task.handOverIfUnwanted();
    // Runners that an earlier worker left on this host hold slots that Temporal does not know of.
    const hasSlot = (await countLiveRuns(db, context.site)) < context.slots;
    const result = hasSlot ? await tryToStart(rows) : await sleep(SLOT_POLL_MS, undefined);
    if (result) return result;
  }
  return undefined;
}

/** Hands the job to a runner. Returns a result if its claim is refused for good. */
export async function launch(context: Context, stackId: string, job: Job): Promise<StepResult | undefined> {
  context.task.handOverIfUnwanted();
  const answer = await context.launcher.launch(job);
  if (answer !== "claimed") return resultAfter(answer);
  const about = { stack: stackId, deployment: job.deploymentId, step: job.step, hook: job.hook };
  context.log.info(about, job.command ? "hook started" : "engine started");
  return undefined;
}

export function resultAfter(objection: Objection): StepResult | undefined {
  if (objection === "outdated") return undefined;
  if (objection === "skipped") return { status: "succeeded" };
  if (typeof objection === "string") return { status: objection };
  throw errorFrom(objection);
}
