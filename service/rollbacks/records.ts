// What is recorded during an `up`, so that the stack can go back later.
import { isEmptyObject } from "es-toolkit";
import { traitsOf } from "../../model/deployments/operations.js";
import { isSameRevert } from "../../model/rollbacks/go-back.js";
import { wayBackFrom, type WayBack } from "../../model/rollbacks/undo.js";
import type { Spec } from "../../model/stacks/spec.js";
import { changeOfMember, findMembers, updateMembers } from "../../store/members.js";
import { getRollout } from "../../store/rollouts.js";
import { replaceSharedUses } from "../../store/shared-values.js";
import { updateStack } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import type { DeploymentRow, MemberRow, StackRow } from "../../store/tables.js";

/** After an `up` that succeeded. If it changed nothing, a rollback still goes back to the same earlier `up`. */
export async function keepGoodSpec({ db, keys }: Store, row: DeploymentRow, stack: StackRow): Promise<void> {
  const good = keys.open<Spec>(stack.good_spec, stack.id);
  const next = keys.open<Spec>(row.spec, stack.id);
  const isChange = good && next && !isSameRevert(good, next);
  const earlier = isChange ? { earlier_spec: stack.good_spec, earlier_version: stack.good_version } : {};
  await updateStack(db, stack, {
    ...earlier,
    good_spec: row.spec,
    good_version: row.version,
    version_change: null,
    guarded: 0,
  });
  if (good?.shared || next?.shared) await replaceSharedUses(db, stack.id, next?.shared?.revisions ?? {});
}

/**
 * When a rollout's deployment starts, records how to undo it. The stack's values are known only now, since what was
 * ahead in its queue may never have been applied. Once an attempt has changed the stack, that attempt's record stays.
 */
export async function keepWayBack(store: Store, row: DeploymentRow, before: Spec, after: Spec): Promise<void> {
  const { db, keys } = store;
  if (row.rollout_id === null || !traitsOf(row.operation).remembersRequest || before.program === null) return;
  const rollout = await getRollout(db, row.rollout_id);
  const [member] = await findMembers(db, rollout.id, { status: "running", deployment_id: row.id, applied: 0 });
  // A retry finishes another request's change, so it has no way back of its own.
  if (!member || rollout.rollback_of !== null || member.retry_of !== null) return;
  const wayBack = wayBackFrom(changeOfMember(store, rollout, member), before, after, row.project);
  const kept = { way_back: keys.seal(wayBack, row.stack_id), version_before: wayBack.undo.version?.before ?? null };
  await updateMembers(db, rollout.id, { position: member.position }, kept);
}

/** Undefined if the rollout created the member's stack, or changed nothing that can be undone. */
export function wayBackOf({ keys }: Store, member: MemberRow): WayBack | undefined {
  const wayBack = keys.open<WayBack>(member.way_back, member.stack_id);
  if (!wayBack) return undefined;
  const { undo, change } = wayBack;
  return undo.version || undo.shared || !isEmptyObject(undo.patch) || !isEmptyObject(change) ? wayBack : undefined;
}
