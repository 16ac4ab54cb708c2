import { describeLock, parseLocks, tookLock } from "../engine/backends/locks.js";
import { traitsOf } from "../model/deployments/operations.js";
import type { Compensation } from "../model/deployments/plan.js";
import { StackyardError } from "../model/errors.js";
import { isPulumiCloud } from "../model/state/backend.js";
import { recordStep } from "../service/deployments/steps.js";
import { markDirty } from "../service/state/readings.js";
import { endInterruptedUpdate } from "../state/write.js";
import { listEndedRuns } from "../store/runs.js";
import { headerFile, initArgs, requireSuccess, runStateCommand } from "./jobs/pulumi-command.js";
import type { Context } from "./session/context.js";
import { hasBegunToWrite, rowsOnceIdle } from "./session/rows.js";
import { openSession, type Session } from "./session/session.js";
import { expectsState } from "./state/faults.js";
import { findState } from "./state/read.js";

interface Unlocking {
  /** Who holds a lock that was left in place. */
  lockedBy: string | null;
  /** A line for the deployment's log. */
  notice?: string;
}

const notLocked: Unlocking = { lockedBy: null };

/** Waits until the stack's engine is gone, then releases its lock. Only an `unlock` releases someone else's lock. */
export async function cancel(context: Context, id: string, hasOnlyLooked: boolean = false): Promise<Compensation> {
  const startedAt = Date.now();
  const { row, stack } = await rowsOnceIdle(context, id);
  const force = traitsOf(row.operation).forcesUnlock && row.stop === null;
  if (force) await markDirty(context, stack);

  let unlocking = notLocked;
  if (stack.dirty) {
    const session = await openSession(context, stack, row);
    const keepsState = hasOnlyLooked && !(await hasBegunToWrite(context, row));
    // Probing for locks runs `stack init`, which would create a missing stack.
    if (!keepsState || (await findState(session))) unlocking = await releaseLocks(session, id, force);
  }
  const { lockedBy, notice } = unlocking;
  const status = lockedBy ? "skipped" : "succeeded";
  await recordStep(context, id, { name: "cancel", status, startedAt, notice, note: notice });
  return { lockedBy };
}

export async function releaseLocks(session: Session, id: string, force: boolean): Promise<Unlocking> {
  const { context, stack, stored } = session;
  // The store has no lock files: the stack's one live run is its lock.
  if (stored) {
    const wasOpen = await endInterruptedUpdate(stored.states, stack.id);
    return wasOpen ? { lockedBy: null, notice: "kept every step that the interrupted update had finished" } : notLocked;
  }
  // Pulumi Cloud does not say who holds a stack, and a dead engine's lease there ends by itself.
  if (isPulumiCloud(session.backend.url)) return force ? cancelCloudUpdate(session, id) : notLocked;

  // This throws if the state has gone missing. `stack init` would otherwise put an empty one in its place.
  if (expectsState(session)) await findState(session);
  // `stack init` takes the lock before it finds that the stack exists, so it shows the holders and changes nothing.
  const probe = await runStateCommand(session, id, initArgs(session), await headerFile(session));
  if (probe.error?.code !== "locked") {
    if (!probe.error?.message.includes("already exists")) requireSuccess(probe);
    return notLocked;
  }
  const locks = parseLocks(probe.error.message);
  const holders = locks?.map(describeLock).join(", ") ?? "an unknown holder";
  const runs = await listEndedRuns(context.store.db, stack.id);
  // `pulumi cancel` removes every lock, so every lock must be ours.
  const allOurs = locks?.every((lock) => runs.some((run) => tookLock(run, lock)));
  if (!force && !allOurs) {
    return { lockedBy: holders, notice: `the stack is locked by ${holders}, which is not one of Stackyard's own runs` };
  }

  const removal = await runStateCommand(session, id, ["cancel", "--yes"]);
  if (removal.error?.code === "stack_not_found") {
    const advice = `Delete the lock file by hand: ${probe.error.message}`;
    throw new StackyardError("locked", `Pulumi cannot unlock a stack that has no state. ${advice}`);
  }
  requireSuccess(removal);
  return { lockedBy: null, notice: `removed the lock of ${holders}` };
}

async function cancelCloudUpdate(session: Session, id: string): Promise<Unlocking> {
  const record = await runStateCommand(session, id, ["cancel", "--yes"]);
  const nothingToCancel = /update has already completed|has never been updated/i.test(record.error?.message ?? "");
  if (nothingToCancel) return { lockedBy: null, notice: "no update was running on the stack" };
  requireSuccess(record);
  return { lockedBy: null, notice: "cancelled the update that was running on the stack" };
}
