// Checks an actor's rights on stacks, deployments and rollouts. It reads the facts, and model/identity/access.ts
// decides.

import { chunk } from "es-toolkit";
import { permissionToRun } from "../../model/deployments/guards.js";
import type { LabelPatch } from "../../model/deployments/request.js";
import { aboutStack, StackyardError } from "../../model/errors.js";
import {
  authorize,
  covers,
  hasNamedScope,
  isAllowed,
  OUT_OF_REACH,
  reachOf,
  refuseFor,
  requireSomewhere,
  scopesFor,
  type StackPermission,
  type Target,
} from "../../model/identity/access.js";
import { callerIdOf, type Actor } from "../../model/identity/actor.js";
import { allowsAll, type Reach } from "../../model/identity/grants.js";
import { parseStackId } from "../../model/names.js";
import { permissionToRollOut } from "../../model/rollouts/rules.js";
import type { StackScope } from "../../model/stacks/selector.js";
import { mergeKeys, type Spec } from "../../model/stacks/spec.js";
import { getDeployment } from "../../store/deployments.js";
import { readAccessLabels } from "../../store/labels.js";
import { ROWS_PER_STATEMENT } from "../../store/queries.js";
import { getRollout, isRolloutInReach } from "../../store/rollouts.js";
import { countStacks } from "../../store/stack-lists.js";
import { findStack, isUnused, readSpecs } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import type { Db, DeploymentRow, RolloutRow } from "../../store/tables.js";

/** Labels are read only for an actor with a selector in some grant, which most actors lack. */
export function isLimitedByLabels(actor: Actor): boolean {
  return actor.grants.some((grant) => grant.selector !== undefined);
}

/** Reads what it takes to check rights on these stacks, and returns a function that gives the target of each. */
async function readTargets(db: Db, actor: Actor, stackIds: string[]): Promise<(stackId: string) => Target> {
  const labels = await readAccessLabels(db, isLimitedByLabels(actor) ? stackIds : []);
  return (stackId) => ({ project: parseStackId(stackId).project, labels: labels.get(stackId) ?? {} });
}

export async function targetOf(db: Db, actor: Actor, stackId: string): Promise<Target> {
  return (await readTargets(db, actor, [stackId]))(stackId);
}

/** For a request that may create the stack. An unused stack is treated as if it already had the request's labels. */
export async function targetOfRequest(db: Db, actor: Actor, stackId: string, labels: LabelPatch = {}): Promise<Target> {
  const target = await targetOf(db, actor, stackId);
  if (!isLimitedByLabels(actor) || !isUnused(await findStack(db, stackId))) return target;
  return { ...target, labels: mergeKeys(target.labels, labels) };
}

/** Throws unless the actor has the permission on a stack that it has named itself. Profiles are not checked. */
export async function authorizeStack(
  db: Db,
  actor: Actor,
  permission: StackPermission,
  stackId: string,
): Promise<void> {
  requireSomewhere(actor, [permission], parseStackId(stackId).project);
  authorize(actor, permission, await targetOf(db, actor, stackId));
}

/**
 * Whether the actor itself asked for this work with the scope `preview` or `signup`. Those scopes may follow and cancel
 * their own work.
 */
function isOwnNarrowWork(actor: Actor, requester: Actor, permission: StackPermission): boolean {
  const isNarrow = (permission === "preview" || permission === "signup") && hasNamedScope(actor, permission);
  return isNarrow && callerIdOf(actor) === callerIdOf(requester);
}

export async function authorizeDeployment(
  db: Db,
  actor: Actor,
  permission: StackPermission,
  row: DeploymentRow,
  profiles?: string[],
): Promise<void> {
  const target = { ...(await targetOf(db, actor, row.stack_id)), profiles, program: row.program };
  const ranWith = permissionToRun(row.operation, row.options);
  const mayFollow = (permission === "read" || permission === "manage") && isOwnNarrowWork(actor, row.actor, ranWith);
  if (!mayFollow || !isAllowed(actor, ranWith, target)) authorize(actor, permission, target);
}

/** The actor needs the permission on every stack of the rollout. Their profiles are not looked at. */
export async function authorizeRollout(db: Db, actor: Actor, asked: StackPermission, row: RolloutRow): Promise<void> {
  const ranWith = row.plan.signup ? "signup" : permissionToRollOut(row.plan);
  const mayFollow = (asked === "read" || asked === "manage") && isOwnNarrowWork(actor, row.caller, ranWith);
  const permission = mayFollow ? ranWith : asked;
  requireSomewhere(actor, [permission]);
  for (const scope of scopesFor(permission)) {
    const reach = reachOf(actor, scope);
    const isInReach = reachesProjectsOf(reach, row) && (await isRolloutInReach(db, row.id, reach));
    if (!isInReach) refuseFor(actor, OUT_OF_REACH);
  }
}

/** Checks the rollout's own list of projects, which still includes those of stacks that have been purged from it. */
export function reachesProjectsOf(reach: Reach, rollout: RolloutRow): boolean {
  const isReached = (project: string): boolean => reach?.some(({ projects }) => allowsAll(projects, [project])) ?? true;
  return rollout.projects.every(isReached);
}

/**
 * Whether the actor may see a policy or a set of shared values. An actor limited by labels sees it only if it covers
 * one of their stacks.
 */
export async function maySeeScope(db: Db, actor: Actor, { project, selector }: StackScope): Promise<boolean> {
  const reach = reachOf(actor, "read");
  const projects = project ? [project] : undefined;
  if (!reach || reach.some((part) => !part.selector && allowsAll(part.projects, projects))) return true;
  return (await countStacks(db, { reach, projects, selector: selector ?? undefined })) > 0;
}

/** Those of the stacks that one of the actor's grants covers. */
export async function visibleAmong(db: Db, actor: Actor, stackIds: string[]): Promise<Set<string>> {
  const targetFor = await readTargets(db, actor, stackIds);
  return new Set(stackIds.filter((id) => actor.grants.some((grant) => covers(grant, targetFor(id)))));
}

/** The stacks' IDs for an error message, with a placeholder for each one that the actor may not see. */
export async function visibleNamesOf(db: Db, actor: Actor, stackIds: string[]): Promise<string[]> {
  const visible = await visibleAmong(db, actor, stackIds);
  return stackIds.map((id) => (visible.has(id) ? id : "a stack of others"));
}

/**
 * Throws unless the actor has the permission for each stack and its profiles. The error names the stack, so pass only
 * stacks that the actor has named or may see.
 */
export async function authorizeStacks(
  { db, keys }: Store,
  actor: Actor,
  permission: StackPermission,
  ids: string[],
): Promise<void> {
  for (const some of chunk(ids, ROWS_PER_STATEMENT)) {
    const specs = new Map((await readSpecs(db, some)).map(({ id, spec }) => [id, spec]));
    const targetFor = await readTargets(db, actor, some);
    for (const id of some) {
      const profiles = keys.open<Spec>(specs.get(id) ?? null, id)?.profiles;
      try {
        authorize(actor, permission, { ...targetFor(id), profiles });
      } catch (error) {
        throw error instanceof StackyardError ? aboutStack(id, error) : error;
      }
    }
  }
}

/** Reads a deployment, and throws unless the actor may see it. */
export async function getVisibleDeployment(db: Db, actor: Actor, id: string): Promise<DeploymentRow> {
  const row = await getDeployment(db, id);
  await authorizeDeployment(db, actor, "read", row);
  return row;
}

export async function getVisibleRollout(db: Db, actor: Actor, id: string): Promise<RolloutRow> {
  const row = await getRollout(db, id);
  await authorizeRollout(db, actor, "read", row);
  return row;
}
