// What is said of a rollout: its title, its values, its warnings and the actions that it offers.
import { offersOf } from "../../model/rollouts/offers.js";
import type { Rollout, RolloutPlan, ShownChange } from "../../model/rollouts/rollout.js";
import { actionsFor } from "../../model/rollouts/rules.js";
import { maskRolloutChange } from "../../model/rollouts/shown-change.js";
import { titleOfRollout } from "../../model/rollouts/title.js";
import { countMembers, findMembers } from "../../store/members.js";
import { changeOfRollout, findRolloutsBy } from "../../store/rollouts.js";
import type { Store } from "../../store/store.js";
import type { Db, RolloutRow } from "../../store/tables.js";
import { readNextDue } from "../../store/watched-members.js";
import { readBlock } from "../../store/versions.js";
import { wayBackOf } from "../rollbacks/records.js";
import { nameOfVersion } from "../versions/read.js";
import { BLOCKED } from "./members.js";
import type { Shipped } from "./versions.js";

/** A page asks every second, so only this many stacks are searched for a way back. A rollback looks at all. */
const MOST_SEARCHED = 20;

type Progress = Pick<Rollout, "counts" | "waves">;

export async function describeRollout(
  store: Store,
  row: RolloutRow,
  progress: Progress,
): Promise<Pick<Rollout, "title" | "warnings" | "offers" | "rolledBackBy">> {
  const { db } = store;
  const { pending, running, succeeded, failed, skipped } = progress.counts;
  const countSkipped = async (code: string): Promise<number> =>
    skipped === 0 ? 0 : countMembers(db, row.id, { status: "skipped", error_code: code });
  const isRollback = row.rollback_of !== null;
  const stacks = pending + running + succeeded + failed + skipped - (await countSkipped("stack_pinned"));
  const rollback = (await findRolloutsBy(db, "rollback_of", row.id)).at(-1);
  const offers = offersOf({
    ...progress,
    plan: row.plan,
    status: row.status,
    openWave: row.open_wave,
    approvedWave: row.approved_wave,
    skippedAfterFailure: await countSkipped(BLOCKED),
    inconclusive: await countMembers(db, row.id, { status: "failed", error_code: "check_inconclusive" }),
    isWatching: (await readNextDue(db, row.id)) !== null,
    isRollback,
    rollbackStatus: rollback?.status,
    hasWayBack: actionsFor(row.status).includes("rollback") && (await hasWayBack(store, row)),
  });
  const versionName = await nameOfShipped(db, row.plan, row.versions);
  const title = titleOfRollout({ plan: row.plan, stacks, versionName, isRollback });
  return { title, warnings: await warningsAbout(db, row.versions), offers, rolledBackBy: rollback?.id ?? null };
}

async function hasWayBack(store: Store, { id, plan }: RolloutRow): Promise<boolean> {
  // A retry finishes other requests' changes, so it records no way back.
  if (plan.failed) return false;
  const applied = await findMembers(store.db, id, { applied: 1 }, MOST_SEARCHED);
  return applied.length === MOST_SEARCHED || applied.some((member) => wayBackOf(store, member));
}

/** Undefined if the rollout names no version. */
export async function nameOfShipped(db: Db, { version }: RolloutPlan, shipped: Shipped): Promise<string | undefined> {
  const [only, another] = Object.entries(shipped);
  if (version === undefined || !only || another) return version;
  return nameOfVersion(db, ...only, version);
}

/** A version can be blocked while its rollout runs, and a dry run may try one that is blocked already. */
export async function warningsAbout(db: Db, shipped: Shipped): Promise<string[]> {
  const warnings: string[] = [];
  for (const [program, id] of Object.entries(shipped)) {
    const block = await readBlock(db, id);
    if (!block) continue;
    const name = await nameOfVersion(db, program, id);
    warnings.push(`No stack can move to ${name} of ${program}, since ${block.by} has blocked it: ${block.reason}`);
  }
  return warnings;
}

/** If it is not on record which of its values are secret, all are hidden. */
export function shownChangeOf(store: Store, row: RolloutRow): ShownChange {
  return store.keys.open<ShownChange>(row.shown_change, row.id) ?? maskRolloutChange(changeOfRollout(store, row), []);
}
