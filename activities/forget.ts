import { StackyardError } from "../model/errors.js";
import { recordForgetting } from "../service/state/readings.js";
import { countResources, pendingCreates } from "../state/snapshot.js";
import type { Context } from "./session/context.js";
import { openOnceIdle, type Session } from "./session/session.js";
import { findStateFault } from "./state/faults.js";
import { readState } from "./state/read.js";

/** Drops a stack whose state is gone. It changes nothing in the backend, and nothing in any cloud. */
export async function forget(context: Context, id: string): Promise<void> {
  const session = await openOnceIdle(context, id);
  const { stack } = session;
  if (await hasResources(session)) {
    throw new StackyardError(
      "state_exists",
      `${stack.id} still has a state with resources, so it cannot be forgotten. Destroy it instead.`,
    );
  }
  await recordForgetting(context, id, stack);
}

/** An unreadable state may still have resources, so only a missing one counts as empty. Other errors are thrown. */
async function hasResources(session: Session): Promise<boolean> {
  try {
    const state = await readState(session);
    return countResources(state) + pendingCreates(state).length > 0;
  } catch (error) {
    if (!(error instanceof StackyardError)) throw error;
    if (error.code === "stack_not_found") return false;
    throw (await findStateFault(session, error)) ?? error;
  }
}
