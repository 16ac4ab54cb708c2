import { replaceDependencies } from "../../store/dependencies.js";
import { deleteLabels, keepLabels, readAccessLabels } from "../../store/labels.js";
import { replaceResources } from "../../store/resources.js";
import { replaceSharedUses } from "../../store/shared-values.js";
import { newIdentity, updateStack, type StackChanges } from "../../store/stacks.js";
import type { Db, StackRow } from "../../store/tables.js";
import { recordReferences } from "../graph/references.js";

export const emptyStack: StackChanges = {
  backend: null,
  organization: null,
  program: null,
  program_digest: null,
  version_assumed: 0,
  spec: null,
  good_spec: null,
  earlier_spec: null,
  version: null,
  good_version: null,
  earlier_version: null,
  pinned: 0,
  secure_config: null,
  state_secrets: null,
  facts: null,
  resources: 0,
  outputs: null,
  guarded: 0,
  dirty: 0,
  hold_on_orphans: 1,
  readable_by: null,
  profile_config: null,
  last_drift_check: null,
  partial_update: null,
  rollback_on_failure: 0,
  supersede: 0,
  drift: null,
  drift_actor: null,
  drifted: 0,
  expires_at: null,
  expiry_actor: null,
  expiry_queued: null,
  inventory_due: null,
  maintenance_window: null,
  listed_keys: null,
  on_stale: "mark",
  stale_actor: null,
  stale_tried: null,
  version_change: null,
  interrupted_hooks: null,
};

/**
 * Clears what a destroyed stack remembers. Its history and its possible orphans stay. So do its approval settings and
 * its pool: changing those takes the scope `approve`, and a destroy must not be a way around that.
 */
export async function forgetStack(trx: Db, stack: StackRow): Promise<void> {
  const labels = (await readAccessLabels(trx, [stack.id])).get(stack.id) ?? {};
  // A stack that was never deployed has only settings, so it stays listed if its demand for approval survives.
  const staysListed = stack.program === null && stack.require_approval !== null;
  await updateStack(trx, stack, {
    ...emptyStack,
    identity: newIdentity(),
    listed: staysListed ? stack.listed : 0,
    drift_unsynced: stack.drift === null ? stack.drift_unsynced : stack.drift_unsynced + 1,
  });
  await keepLabels(trx, stack.id, labels);
  await deleteLabels(trx, stack.id);
  await replaceResources(trx, stack, []);
  await replaceSharedUses(trx, stack.id, {});
  await replaceDependencies(trx, stack.id, []);
  // The digests of its outputs stay. A destroy has emptied them already, and a release leaves the outputs in the state.
  await recordReferences(trx, stack, []);
}
