// Measures the checks of deployments that are over: for a rollout that watches them, and on request.
import { limitAsync } from "es-toolkit";
import type { Check } from "../../model/checks/check.js";
import type { Trigger } from "../../model/checks/measurement.js";
import { recordMeasurement } from "../../service/checks/record.js";
import { checksOf, standingOf, type Standing } from "../../service/checks/subject.js";
import { dueChecksOf, heedsChecks, passOver } from "../../service/rollouts/watch.js";
import type { Service } from "../../service/service.js";
import { getDeployment } from "../../store/deployments.js";
import { getRollout } from "../../store/rollouts.js";
import type { DeploymentRow } from "../../store/tables.js";
import { listDueDeployments } from "../../store/watched-members.js";
import type { Context } from "../session/context.js";
import { measure, untilStopped } from "./measure.js";
import { Subject } from "./subject.js";

/** A batch starts no further stack after this long, so that the rollout can see whether it may go on. */
const BATCH_MS = 30_000;
const STACKS_PER_BATCH = 1000;
/** How many stacks of one pool a rollout measures at once. Where that is too few, the intervals stretch. */
const STACKS_AT_ONCE = 20;

/** Measures a batch of the rollout's members in this pool that are due. It ends early if the rollout stops. */
export async function measureRollout(context: Context, id: string, pool: string): Promise<void> {
  const { db } = context.store;
  const endsAt = Date.now() + BATCH_MS;
  const hasStopped = async (): Promise<boolean> => !heedsChecks((await getRollout(db, id)).status);
  const due = await listDueDeployments(db, id, pool, STACKS_PER_BATCH);
  const measureBatch = async (signal: AbortSignal): Promise<void> => {
    const measureInTurn = limitAsync(async (deploymentId: string) => {
      if (!signal.aborted && Date.now() < endsAt) await measureMember(context, id, deploymentId, signal);
    }, STACKS_AT_ONCE);
    // No measurement may outlive the batch, or the next one would take it a second time.
    const results = await Promise.allSettled(due.map((deploymentId) => measureInTurn(deploymentId)));
    const failed = results.find((result) => result.status === "rejected");
    if (failed && !signal.aborted) throw failed.reason;
  };
  await untilStopped(context, measureBatch, hasStopped);
}

async function measureMember(context: Context, rolloutId: string, id: string, signal: AbortSignal): Promise<void> {
  const { db } = context.store;
  const row = await getDeployment(db, id);
  const before = await standingOf(db, row);
  if (before.is !== "current") return passOver(context, rolloutId, id, before.is);
  const names = dueChecksOf(await getRollout(db, rolloutId), row);
  const due = (await checksOf(context, row)).filter(({ name }) => names.includes(name));
  const { standing } = await measureEach(context, { row, before, checks: due, trigger: "rollout" }, signal);
  if (standing !== "current" || due.length === 0) await passOver(context, rolloutId, id, standing);
}

/** Measures each check of the deployment once. */
export async function measureStack(context: Context, id: string, trigger: Trigger): Promise<void> {
  const row = await getDeployment(context.store.db, id);
  const checks = await checksOf(context, row);
  const round = { row, before: await standingOf(context.store.db, row), checks, trigger };
  const { left } = await untilStopped(context, (signal) => measureEach(context, round, signal));
  if (trigger === "request")
    await recordNotRun(context, row, left, trigger, "Other work has changed the stack meanwhile.");
}

/** For when `measureStack` has found no worker, or has failed. */
export async function giveUpChecks(service: Service, id: string, trigger: Trigger): Promise<void> {
  const row = await getDeployment(service.store.db, id);
  await recordNotRun(service, row, await checksOf(service, row), trigger, "No worker ran it.");
}

async function recordNotRun(
  service: Service,
  row: DeploymentRow,
  checks: Check[],
  trigger: Trigger,
  message: string,
): Promise<void> {
  const reading = { outcome: "inconclusive", message, startedAt: Date.now(), finishedAt: Date.now() } as const;
  for (const check of checks) await recordMeasurement(service, { of: row, check, trigger, reading, isMoot: true });
}

interface Round {
  row: DeploymentRow;
  /** How its stack stands at the round's start. */
  before: Standing;
  checks: Check[];
  trigger: Trigger;
}

/** Measures the checks in order, for as long as the stack is as the deployment left it. `left` are the others. */
async function measureEach(
  context: Context,
  { row, before, checks, trigger }: Round,
  signal: AbortSignal,
): Promise<{ standing: Standing["is"]; left: Check[] }> {
  if (before.is !== "current") return { standing: before.is, left: checks };
  const subject = new Subject(context, before.stack, before.lastUp, signal);
  for (const [index, check] of checks.entries()) {
    const reading = await measure(subject, check);
    // Other work may have begun during the measurement, and what that breaks is no fault of this deployment.
    const after = reading.outcome === "passed" ? before : await standingOf(context.store.db, row);
    if (after.is !== "current") return { standing: after.is, left: checks.slice(index) };
    if (after.lastUp.id !== before.lastUp.id) return { standing: "changing", left: checks.slice(index) };
    await recordMeasurement(context, { of: row, check, trigger, reading });
  }
  return { standing: "current", left: [] };
}
