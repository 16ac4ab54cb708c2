import { StackyardError } from "../model/errors.js";
import type { Repair } from "../model/plan.js";
import { recordOrphans } from "../store/orphans.js";
import { heldByOrphans } from "../store/queue.js";
import { updateStack, withDeployment } from "../store/rows.js";
import { recordSteps } from "../store/steps.js";
import type { DeploymentRow, StackRow } from "../store/tables.js";
import type { Context } from "./context.js";
import { current } from "./current.js";
import { importState } from "./engine/command.js";
import { waitOutRuns } from "./engine/follow.js";
import { openSession, type Session } from "./engine/session.js";
import { countResources, exportState, pendingCreates } from "./engine/state.js";

/** Moves pending creates onto the deployment as possible orphans, and only then clears them from the state. */
export async function cleanup(context: Context, id: string): Promise<Repair> {
  const { db } = context.store;
  const startedAt = Date.now();
  await waitOutRuns(context, (await current(context, id)).stack.id);
  const { row, stack } = await current(context, id);
  try {
    if (stack.dirty) await clearPending(await openSession(context, stack, row), id);
  } catch (error) {
    if (error instanceof StackyardError && error.code === "locked") return { lockedBy: "another update" };
    throw error;
  }
  await recordSteps(db, id, { name: "cleanup", status: "succeeded", startedAt });
  return { lockedBy: null, held: await heldByOrphans(db, stack) };
}

async function clearPending(session: Session, id: string): Promise<void> {
  const { stack } = session;
  const { db, keys } = session.context.store;
  const ifUnchanged = (work: (trx: typeof db, row: DeploymentRow, latest: StackRow) => Promise<void>): Promise<void> =>
    withDeployment(db, id, (trx, row, latest) => {
      if (latest.last_run !== stack.last_run) throw new Error("Something else has run on the stack meanwhile.");
      return work(trx, row, latest);
    });

  const state = await exportState(session);
  if (state?.deployment?.pending_operations?.length) {
    const found = pendingCreates(state).filter(
      ({ custom, type }) => custom === true && !(type as string).startsWith("pulumi:providers:"),
    );
    const sealed = found.map((resource) => ({ urn: resource.urn, state: keys.seal(resource, stack.id) }));
    await ifUnchanged((trx, row) => recordOrphans(trx, row, sealed));
    await importState(session, id, { ...state, deployment: { ...state.deployment, pending_operations: [] } });
  }
  await ifUnchanged((trx, _row, latest) =>
    updateStack(trx, latest, { dirty: 0, facts: null, resources: countResources(state) }),
  );
}
