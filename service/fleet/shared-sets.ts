// The sets of shared values in a list. The rights, the checks and the audit entries are those of the `shared` command.
import { mapValues, sortBy } from "es-toolkit";
import { orRefusal, StackyardError, type FieldIssue } from "../../model/errors.js";
import type { ListedSet, SetPlan } from "../../model/fleet/fleet.js";
import { authorize } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import { changedKeys, ownValue } from "../../model/json.js";
import { limits } from "../../model/limits.js";
import type { SharedPatch } from "../../model/shared-values/shared-values.js";
import type { Difference } from "../../model/stacks/comparison.js";
import { maskSpec } from "../../model/stacks/masked-spec.js";
import { emptySpec } from "../../model/stacks/spec.js";
import { MASK } from "../../model/text/mask.js";
import { lockPurpose } from "../../store/connect.js";
import { findSharedValues, listSharedScopes } from "../../store/shared-values.js";
import type { Store } from "../../store/store.js";
import { noSharedValues, type PlannedSet, type SharedValues } from "../shared-values/layer.js";
import { prepareSharedChange, writeSharedChange, type SharedChange } from "../shared-values/requests.js";
import type { Transaction } from "../transaction.js";

export interface SetsPlan {
  /** Every set, as it will be once the list is applied. */
  after: PlannedSet[];
  /** The listed sets that change. */
  shown: SetPlan[];
  /** What the plan's digest covers besides. It has no secret, since the digest goes into the audit log. */
  unshown: unknown[];
  issues: FieldIssue[];
}

/** It writes nothing. Even a dry run needs the right to share, since it tells whether a value is the present one. */
export async function planSets(store: Store, actor: Actor, listed: Record<string, ListedSet> = {}): Promise<SetsPlan> {
  const after = new Map<string, PlannedSet>((await listSharedScopes(store.db)).map((set) => [set.name, set]));
  const plan: Omit<SetsPlan, "after"> = { shown: [], unshown: [], issues: [] };
  for (const [name, set] of Object.entries(listed)) {
    authorize(actor, "share");
    const change = await orRefusal(changeTo(store, actor, name, set));
    if (change instanceof StackyardError) {
      plan.issues.push({ path: `shared.${name}`, message: `${name}: ${change.message}` });
      continue;
    }
    const differences = differencesOf(change);
    if (differences.length === 0) continue;
    after.set(name, { ...change.row, values: change.values });
    plan.shown.push({ name, action: change.earlier ? "update" : "create", differences });
    plan.unshown.push([change.earlier?.revision, maskSpec({ ...emptySpec, ...change.values })]);
  }
  if (after.size > limits.sharedSets) {
    const message = `There would be ${after.size} sets of shared values, and the limit is ${limits.sharedSets}.`;
    throw new StackyardError("invalid_request", message);
  }
  return { ...plan, after: sortBy([...after.values()], ["name"]) };
}

/** Writes the listed sets that differ from the present ones. */
export async function writeSets(tx: Transaction, actor: Actor, listed: Record<string, ListedSet> = {}): Promise<void> {
  for (const [name, set] of Object.entries(listed)) {
    await lockPurpose(tx.db, "shared values");
    const change = await changeTo(tx, actor, name, set);
    if (differencesOf(change).length > 0) await writeSharedChange(tx, actor, change);
  }
}

/** A list gives a set whole, so the change removes whatever the list lacks. */
async function changeTo(store: Store, actor: Actor, name: string, set: ListedSet): Promise<SharedChange> {
  const row = await findSharedValues(store.db, name);
  const present = row ? store.keys.open<SharedValues>(row.sealed, name) : noSharedValues;
  const patch: SharedPatch = {
    selector: set.selector ?? null,
    project: set.project ?? null,
    program: set.program ?? null,
    inputs: set.inputs ?? {},
    secrets: { ...mapValues(present.secrets, () => null), ...set.secrets },
    config: { ...mapValues(present.config, () => null), ...set.config },
  };
  return prepareSharedChange(store, actor, name, patch);
}

/** Every value is masked, since only a program knows which inputs are secret. */
function differencesOf({ earlier, row, before, values }: SharedChange): Difference[] {
  const differences: Difference[] = [];
  for (const path of ["selector", "project", "program"] as const) {
    const [from, to] = [earlier?.[path] ?? undefined, row[path] ?? undefined];
    if (from !== to) differences.push({ path, before: from, after: to });
  }
  const masked = (value: unknown): string | undefined => (value === undefined ? undefined : MASK);
  for (const part of ["inputs", "config", "secrets"] as const) {
    for (const key of changedKeys(before[part], values[part])) {
      const [from, to] = [ownValue(before[part], key), ownValue(values[part], key)];
      differences.push({ path: `${part}.${key}`, before: masked(from), after: masked(to) });
    }
  }
  return differences;
}
