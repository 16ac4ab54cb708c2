import { StackyardError } from "../model/errors.js";
import type { Repair } from "../model/plan.js";
import { updateStack } from "../store/rows.js";
import { endedRunsOf } from "../store/runs.js";
import { recordSteps } from "../store/steps.js";
import type { Context } from "./context.js";
import { current } from "./current.js";
import { headerFile, initArgs, requireSuccess, runRepair } from "./engine/command.js";
import { waitOutRuns } from "./engine/follow.js";
import { describeLock, parseLocks, tookLock } from "./engine/locks.js";
import { openSession, type Session } from "./engine/session.js";

/** Makes sure that the stack's engine is gone, then releases its lock. Only an `unlock` releases anyone else's. */
export async function cancel(context: Context, id: string): Promise<Repair> {
  const startedAt = Date.now();
  await waitOutRuns(context, (await current(context, id)).stack.id);
  const { row, stack } = await current(context, id);
  const forced = row.operation === "unlock" && row.stop === null;
  if (forced) await updateStack(context.store.db, stack, { dirty: 1 });
  const { lockedBy, say } = stack.dirty ? await release(await openSession(context, stack, row), id, forced) : nothing;
  await recordSteps(context.store.db, id, {
    name: "cancel",
    status: lockedBy ? "skipped" : "succeeded",
    startedAt,
    say,
  });
  return { lockedBy };
}

const nothing = { lockedBy: null, say: undefined };

async function release(session: Session, id: string, forced: boolean): Promise<Repair & { say?: string }> {
  const { context, stack } = session;
  // Pulumi Cloud does not say who holds a stack, and a dead engine's lease there ends by itself.
  if (/^https?:/.test(context.backendUrl)) {
    if (forced) await runRepair(session, id, ["cancel", "--yes"]);
    return nothing;
  }
  // `stack init` takes the lock before it finds that the stack exists, so it shows the holders and changes nothing.
  const probe = await runRepair(session, id, initArgs(session), await headerFile(session));
  if (probe.error?.code !== "locked") {
    if (!/already exists/.test(probe.error?.message ?? "")) requireSuccess(probe);
    return nothing;
  }
  const locks = parseLocks(probe.error.message);
  const holders = locks?.map(describeLock).join(", ") ?? "an unknown holder";
  const runs = await endedRunsOf(context.store.db, stack.id);
  // `pulumi cancel` removes every lock, so every lock must be ours.
  if (!forced && !locks?.every((lock) => runs.some((run) => tookLock(run, lock)))) {
    return { lockedBy: holders, say: `the stack is locked by ${holders}, which is not an engine of ours` };
  }
  const removal = await runRepair(session, id, ["cancel", "--yes"]);
  if (removal.error?.code === "stack_not_found") {
    throw new StackyardError(
      "locked",
      `Pulumi cannot unlock a stack that has no state. Delete the lock file by hand: ${probe.error.message}`,
    );
  }
  requireSuccess(removal);
  return { lockedBy: null, say: `removed the lock of ${holders}` };
}
