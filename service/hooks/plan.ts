// Works out a deployment's hooks as it starts. Only then is it known which version the stack has.
import { pick } from "es-toolkit";
import type { DeploymentHook } from "../../model/deployments/deployment.js";
import { meantOperation, onlyLooks } from "../../model/deployments/operations.js";
import { originTraitsOf } from "../../model/deployments/origins.js";
import { StackyardError } from "../../model/errors.js";
import { notAskedAgain } from "../../model/hooks/failures.js";
import type { Hook } from "../../model/hooks/hook.js";
import { listHooks, versionChangeTo, type HookPlan, type Interruption } from "../../model/hooks/rules.js";
import type { Intent } from "../../model/stacks/spec.js";
import { getRollout } from "../../store/rollouts.js";
import type { Store } from "../../store/store.js";
import type { Db, DeploymentRow, StackRow } from "../../store/tables.js";
import { findVersion } from "../../store/versions.js";
import { actorOfRollout } from "../identity/actors.js";

interface PlannedHooks {
  listed: DeploymentHook[];
  /** Absent if none is to run, as in a preview. */
  plan?: HookPlan;
}

/** Undefined if the deployment has no hooks. It throws if the deployment must not start. */
export async function planHooks(store: Store, row: DeploymentRow, stack: StackRow): Promise<PlannedHooks | undefined> {
  const declared = await declaredHooks(store.db, row.version);
  const change = versionChangeTo(row.version, stack);
  const { skipHooks = [] } = row.options;
  const listed = listHooks(declared, meantOperation(row.operation), change !== null, skipHooks);
  requireKnown(skipHooks, listed);
  if (listed.length === 0) return undefined;

  const toRun = listed.filter(({ status }) => status === "planned");
  if (onlyLooks(row.operation) || toRun.length === 0) return { listed };
  const intent = store.keys.open<Intent>(row.intent, stack.id) ?? { changes: [] };
  for (const hook of toRun.filter(({ repeatable }) => !repeatable)) {
    const interruption = stack.interrupted_hooks?.find(({ name }) => name === hook.name);
    if (interruption && !(await wasAskedForSince(store.db, row, intent, interruption)))
      throw new StackyardError("hook_interrupted", notAskedAgain(hook, interruption));
  }
  const plan = {
    toRun: toRun.map((hook) => pick(hook, ["name", "when"])),
    versionBefore: change ? change.from : row.version,
    isRollback: await isRollback(store.db, row, intent),
  };
  return { listed, plan };
}

/** A stack can be refreshed or destroyed without a version, and then has no hooks. */
export async function declaredHooks(db: Db, versionId: string | null): Promise<Hook[]> {
  const version = versionId === null ? undefined : await findVersion(db, versionId);
  return version?.info.hooks ?? [];
}

/** A misspelt name must not let the hook run that was to be skipped. */
function requireKnown(skipped: string[], hooks: DeploymentHook[]): void {
  const names = hooks.map(({ name }) => name);
  const unknown = skipped.find((name) => !names.includes(name));
  if (unknown === undefined) return;
  const known = names.length > 0 ? `Its hooks are: ${names.join(", ")}.` : "It has no hooks.";
  throw new StackyardError("invalid_request", `This deployment has no hook "${unknown}" to skip. ${known}`);
}

/** Whether the deployment comes from somebody who could have known that the hook was cut off. */
async function wasAskedForSince(db: Db, row: DeploymentRow, intent: Intent, cut: Interruption): Promise<boolean> {
  if (row.rollout_id === null) {
    const isRollbackByHand = row.source === "rollback" && !intent.restore;
    return (originTraitsOf(row.source).direct || isRollbackByHand) && row.sequence > cut.lastSequence;
  }
  // A rollout comes back to a stack whose hook was cut off only when somebody retries it.
  if (row.rollout_id === cut.rolloutId) return true;
  const rollout = await getRollout(db, row.rollout_id);
  const mayBeAutomatic = actorOfRollout(rollout).kind === "system" || rollout.rollback_of !== null;
  return !mayBeAutomatic && rollout.created_at >= cut.at;
}

/** The retry of a rollback is one too, though it is asked for as any `up` is. */
async function isRollback(db: Db, row: DeploymentRow, { changes }: Intent): Promise<boolean> {
  if (row.source === "rollback" || changes.some(({ revert, undo }) => revert ?? undo)) return true;
  return row.rollout_id !== null && (await getRollout(db, row.rollout_id)).rollback_of !== null;
}
