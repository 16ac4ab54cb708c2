import type { Compensation } from "../model/deployments/plan.js";
import { StackyardError } from "../model/errors.js";
import { isHeldByOrphans } from "../service/deployments/queue.js";
import { recordStep } from "../service/deployments/steps.js";
import { markClean, recordPendingCreates } from "../service/state/readings.js";
import { countResources, existsInCloud, pendingCreates } from "../state/snapshot.js";
import { listOrphansToSettle } from "../store/orphans.js";
import { importState } from "./jobs/pulumi-command.js";
import { readInventoryIfDue } from "./read-inventory.js";
import type { Context } from "./session/context.js";
import { hasBegunToWrite, rowsOnceIdle } from "./session/rows.js";
import { openSession, type Session } from "./session/session.js";
import { findState } from "./state/read.js";

/**
 * Records pending creates as possible orphans, and only then clears them from the state. A deployment that has written
 * nothing must leave the state as it is, so the next one that writes does this instead.
 */
export async function cleanup(context: Context, id: string, hasOnlyLooked: boolean = false): Promise<Compensation> {
  const startedAt = Date.now();
  const { db } = context.store;
  const { row, stack } = await rowsOnceIdle(context, id);
  const keepsState = hasOnlyLooked && !(await hasBegunToWrite(context, row));
  let note: string | undefined;
  try {
    if (stack.dirty) note = await clearPending(await openSession(context, stack, row), id, keepsState);
  } catch (error) {
    if (error instanceof StackyardError && error.code === "locked") return { lockedBy: "another update" };
    throw error;
  }
  await readInventoryIfDue(context, stack, row);
  await recordStep(context, id, { name: "cleanup", status: "succeeded", startedAt, note });
  if (keepsState) return { lockedBy: null };
  const settles = (await listOrphansToSettle(db, stack.id)).length > 0;
  return { lockedBy: null, held: await isHeldByOrphans(db, stack), settles };
}

/** Says what it has done, if anything. */
async function clearPending(session: Session, id: string, keepsState: boolean): Promise<string | undefined> {
  const { context, stack } = session;
  const state = await findState(session);
  const hasPending = Boolean(state?.deployment?.pending_operations?.length);
  if (state && hasPending) {
    if (keepsState) return undefined;
    await recordPendingCreates(context, id, stack, pendingCreates(state).filter(existsInCloud));
    await importState(session, id, { ...state, deployment: { ...state.deployment, pending_operations: [] } });
  }
  await markClean(context, id, stack, countResources(state));
  return hasPending ? "cleared the operations that were cut off" : undefined;
}
