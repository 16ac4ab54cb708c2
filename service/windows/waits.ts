// Until when a window or a freeze keeps work from starting.
import { groupBy, memoize } from "es-toolkit";
import type { Override, Wait } from "../../model/deployments/deployment.js";
import { traitsOf } from "../../model/deployments/operations.js";
import type { Actor } from "../../model/identity/actor.js";
import { canonical } from "../../model/json.js";
import { movesByItself } from "../../model/rollouts/rules.js";
import { waitAt, type MaintenanceWindow } from "../../model/windows/windows.js";
import { listFreezes } from "../../store/freezes.js";
import { deferMembers, findDeferredMembers, findDueMembers, hasMember } from "../../store/members.js";
import { ROWS_PER_STATEMENT } from "../../store/queries.js";
import { findStack, readWindows } from "../../store/stacks.js";
import { toTime, type Db, type DeploymentRow, type RolloutRow, type StackRow } from "../../store/tables.js";

export async function waitOfStack(db: Db, stack: StackRow | undefined): Promise<Wait | null> {
  const now = Date.now();
  return stack ? waitAt(now, stack.maintenance_window, await listFreezes(db, now)) : null;
}

export async function waitOfDeployment(db: Db, row: DeploymentRow): Promise<Wait | null> {
  return row.waits && row.status === "queued" ? waitOfStack(db, await findStack(db, row.stack_id)) : null;
}

/** Dry runs and drift checks are exempt because they change nothing, and rollbacks because they are urgent. */
export function obeysWindows(rollout: Pick<RolloutRow, "plan" | "rollback_of" | "override">): boolean {
  const { operation, dryRun } = rollout.plan;
  return traitsOf(operation).changesResources && !dryRun && rollout.rollback_of === null && rollout.override === null;
}

/** The freeze that keeps the rollout's pending members from starting. Null if there is none, or no member is pending. */
export async function freezeOn(db: Db, rollout: RolloutRow, now: number): Promise<Wait | null> {
  const freeze = obeysWindows(rollout) ? waitAt(now, null, await listFreezes(db, now)) : null;
  return freeze && (await hasMember(db, rollout.id, { status: "pending" })) ? freeze : null;
}

/** The first time at which one of the rollout's waiting members may start. */
export async function waitOfRollout(db: Db, rollout: RolloutRow): Promise<Wait | null> {
  if (!movesByItself(rollout.status) || !obeysWindows(rollout)) return null;
  const now = Date.now();
  const freeze = await freezeOn(db, rollout, now);
  if (freeze) return freeze;
  const [member] = await findDeferredMembers(db, rollout.id, now, 1);
  return member ? waitOfStack(db, await findStack(db, member.stack_id)) : null;
}

/**
 * Defers the next members whose windows are closed, so that they do not use up `maxParallel` while others could run.
 */
export async function deferClosedMembers(db: Db, rollout: RolloutRow): Promise<void> {
  if (!obeysWindows(rollout)) return;
  const { maxParallel } = rollout.plan;
  const now = Date.now();
  const openingOf = memoize((window: MaintenanceWindow) => waitAt(now, window, []), { getCacheKey: canonical });
  for (let limit = maxParallel; ; limit = ROWS_PER_STATEMENT) {
    const due = await findDueMembers(db, rollout.id, now, limit);
    const dueIds = due.map((member) => member.stack_id);
    const stacks = await readWindows(db, dueIds);
    let anyDeferred = false;
    for (const alike of Object.values(groupBy(stacks, (stack) => JSON.stringify(stack.maintenance_window)))) {
      const window = alike[0]?.maintenance_window;
      const wait = window && openingOf(window);
      if (!wait) continue;
      const ids = alike.map(({ id }) => id);
      await deferMembers(db, rollout.id, ids, window, Date.parse(wait.until));
      anyDeferred = true;
    }
    if (!anyDeferred) return;
  }
}

export function overrideBy(actor: Actor, reason: string): Override {
  return { by: actor.name, reason, at: toTime(Date.now()) };
}
