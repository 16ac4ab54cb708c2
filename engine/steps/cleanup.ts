import { StackyardError } from "../../model/errors.js";
import { parseUrn } from "../../model/names.js";
import type { Compensation } from "../../model/plan.js";
import type { PendingResource } from "../../model/run.js";
import { isHeldByOrphans } from "../../service/deployments/queue.js";
import { recordStep } from "../../service/deployments/steps.js";
import { markClean, recordPendingCreates } from "../../service/stack-state.js";
import { countResources, pendingCreates } from "../../state/snapshot.js";
import { importState } from "../command.js";
import type { Context } from "../context.js";
import { openSession, type Session } from "../session.js";
import { exportState } from "../state.js";
import { rowsOnceIdle } from "./current.js";
import { readInventoryIfDue } from "./read-inventory.js";

/** Records pending creates as possible orphans, and only then clears them from the state. */
export async function cleanup(context: Context, id: string): Promise<Compensation> {
  const startedAt = Date.now();
  const { row, stack } = await rowsOnceIdle(context, id);
  try {
    if (stack.dirty) await clearPending(await openSession(context, stack, row), id);
  } catch (error) {
    if (error instanceof StackyardError && error.code === "locked") return { lockedBy: "another update" };
    throw error;
  }
  await readInventoryIfDue(context, stack, row);
  await recordStep(context, id, { name: "cleanup", status: "succeeded", startedAt });
  return { lockedBy: null, held: await isHeldByOrphans(context.store.db, stack) };
}

async function clearPending(session: Session, id: string): Promise<void> {
  const { context, stack } = session;
  const state = await exportState(session);
  if (state?.deployment?.pending_operations?.length) {
    await recordPendingCreates(context, id, stack, pendingCreates(state).filter(existsInCloud));
    await importState(session, id, { ...state, deployment: { ...state.deployment, pending_operations: [] } });
  }
  await markClean(context, id, stack, countResources(state));
}

/** Components and providers exist only in the state. */
function existsInCloud({ custom, urn }: PendingResource): boolean {
  return custom === true && !parseUrn(urn).type.startsWith("pulumi:providers:");
}
