// Makes the fleet match a list of tenants: one rollout for the ups, and with `prune` another for the destroys.
import { countBy, sortBy, uniq } from "es-toolkit";
import { revisionOf } from "../../model/deployments/basis.js";
import { StackyardError } from "../../model/errors.js";
import type { ApplyResult, ParsedApplyRequest, TenantPlan } from "../../model/fleet/fleet.js";
import { stackFilterFor, type StackPermission } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import { requireSignupList } from "../../model/identity/signup.js";
import { parseStackId } from "../../model/names.js";
import { permissionToRollOut } from "../../model/rollouts/rules.js";
import { lockPurpose } from "../../store/connect.js";
import { readNewestNumber } from "../../store/rollouts.js";
import { listDeployedStacks, type DeployedStack } from "../../store/stack-lists.js";
import { findStack, lockStack, updateStack } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import type { Db, RolloutRow } from "../../store/tables.js";
import { audit } from "../audit/record.js";
import { basisOf } from "../deployments/basis.js";
import { hashOfValue } from "../digest.js";
import { authorizeRollout, authorizeStacks } from "../identity/access.js";
import { requireDestroyConfirmed, requireKnownNegations } from "../rollouts/mass-destroy.js";
import { toRollout } from "../rollouts/read.js";
import { createRollout } from "../rollouts/start.js";
import type { Service } from "../service.js";
import { changeLabels } from "../stacks/labels.js";
import { STACKS_AT_ONCE, transact, transactInBatches, type Transaction } from "../transaction.js";
import { findDependenciesToRelease, requireNoneDependsOn } from "./dependencies.js";
import { callOff, findReplaced, requireNoneBeingDestroyed, type NewerList } from "./earlier-lists.js";
import { planTenants, stacksToConfigure, type ListToPlan, type PlannedTenant } from "./plan.js";
import { configureTenants, inOrderOfDependencies, type StackToConfigure } from "./settings.js";
import { planSets, writeSets } from "./shared-sets.js";
import { createSignupStacks, needsSignupScope, requireOwnEarlierSignups } from "./signup.js";

type Request = ParsedApplyRequest;

interface ListPlan {
  /** What the rows were planned from. */
  input: ListToPlan;
  tenants: PlannedTenant[];
  destroys: DeployedStack[];
  /** The stacks outside the list that lose their dependencies on those to destroy. */
  released: StackToConfigure[];
  shown: Omit<ApplyResult, "rollouts">;
}

export async function applyTenants(service: Service, actor: Actor, request: Request): Promise<ApplyResult> {
  const { db } = service.store;
  const isSignup = await needsSignupScope(db, actor, request);
  if (isSignup) requireSignupList(actor, request);
  const newer = scopeOf(request);
  const earlier = await findReplaced(db, newer);
  const isUnderWay = isSameList(service.store, earlier, request);
  const replaced = isUnderWay ? [] : earlier;

  let plan = await planList(service, actor, request, replaced, isSignup);
  if (isSignup) await requireOwnEarlierSignups(db, actor, earlier, newer.stacks);
  if (request.dryRun) return { ...plan.shown, rollouts: [] };
  const answerWith = async (rollouts: RolloutRow[]): Promise<ApplyResult> => {
    return { ...plan.shown, rollouts: await Promise.all(rollouts.map((row) => toRollout(service, row))) };
  };
  if (isUnderWay) {
    if (!isSignup) await reapplySettings(service, actor, request, plan, earlier);
    return answerWith(earlier);
  }
  await requireConfirmedPlan(db, actor, request, plan);

  if (replaced.length > 0) {
    await callOff(service, actor, replaced);
    // Some of the earlier list's deployments may have started while the first plan was made.
    plan = { ...plan, tenants: await planTenants(service, plan.input) };
  }
  await requireNoneBeingDestroyed(db, newer.stacks);
  const started = await carryOut(service, actor, request, plan);
  await recordListing(service, actor, plan.tenants);
  return answerWith(started);
}

function scopeOf(request: Request): NewerList {
  const { stacks, prune, selector } = request;
  return {
    stacks: new Set(stacks.map(({ stack }) => stack)),
    wholeProjects: prune && !selector ? projectsOf(request) : [],
  };
}

/** It may cover secrets, so it is stored only sealed. */
function hashOfList({ stacks, prune, selector, project, shared }: Request): string {
  return hashOfValue([stacks, prune, selector, project, ...(shared ? [shared] : [])]);
}

/** Sending the same list again leaves its rollouts running, unless one has halted. */
function isSameList({ keys }: Store, rollouts: RolloutRow[], request: Request): boolean {
  if (rollouts.length === 0) return false;
  const list = hashOfList(request);
  return rollouts.every((row) => row.status !== "halted" && keys.open<string>(row.list, row.id) === list);
}

async function planList(
  service: Service,
  actor: Actor,
  request: Request,
  replaced: RolloutRow[],
  isSignup: boolean,
): Promise<ListPlan> {
  const permission = isSignup ? "signup" : permissionToRollOut(request);
  const calledOff = replaced.map(({ id }) => id);
  const sets = await planSets(service.store, actor, request.shared);
  const input: ListToPlan = { actor, permission, tenants: request.stacks, sets, calledOff };
  const tenants = await planTenants(service, input);
  const notListed = isSignup ? [] : await findNotListed(service, actor, request);
  const destroys = request.prune ? notListed : [];
  await requireDestroyable(service, actor, permission, destroys);

  const pruned = new Set(destroys.map(({ id }) => id));
  requireNoneDependsOn(request.stacks, pruned);
  const toRelease = await findDependenciesToRelease(service.store.db, actor, scopeOf(request).stacks, pruned);
  const plan: TenantPlan[] = [
    ...tenants.flatMap(({ shown }) => shown ?? []),
    ...toRelease.map(({ id, before, after }) => ({
      stack: id,
      action: "configure" as const,
      differences: [{ path: "dependsOn", before, after }],
    })),
    ...destroys.map(({ id }) => ({ stack: id, action: "destroy" as const, differences: [] })),
  ];
  // The digest also covers what the plan does not show: each stack's version, the revision of each stack to destroy,
  // and the plain values of the sets.
  const versions = tenants.map(({ change }) => change?.version);
  const digest = hashOfValue([plan, versions, destroys.map(revisionOf), ...sets.shown, ...sets.unshown]).slice(0, 16);
  const unchanged = tenants.filter(({ shown }) => !shown).length;
  return {
    input,
    tenants,
    destroys,
    released: toRelease.map(({ id, after }) => ({ id, patch: { dependsOn: after } })),
    shown: { plan, shared: sets.shown, unchanged, notListed: notListed.map(({ id }) => id), digest, calledOff },
  };
}

async function requireConfirmedPlan(
  db: Db,
  actor: Actor,
  { digest, destroyCount }: Request,
  plan: ListPlan,
): Promise<void> {
  if (digest !== undefined && digest !== plan.shown.digest) {
    throw new StackyardError("wrong_status", "The fleet has changed since the plan was shown. Read the plan again.");
  }
  const unguarded = plan.shown.plan.find(({ droppedGuards }) => droppedGuards);
  if (unguarded && digest === undefined) {
    const lifted = `The row of ${unguarded.stack} no longer has ${unguarded.droppedGuards?.join(", ")}, which lifts a guard`;
    const advice = "To go ahead, write the new value into the row, or confirm the plan";
    throw new StackyardError("confirmation_required", `${lifted}. ${advice}.`);
  }
  const ids = plan.destroys.map(({ id }) => id);
  await requireDestroyConfirmed(db, actor, ids, { isNamed: digest !== undefined, stated: destroyCount });
}

function toConfigureIn({ tenants, released }: ListPlan): StackToConfigure[] {
  return inOrderOfDependencies([...stacksToConfigure(tenants), ...released]);
}

/** For a list whose rollouts are under way. It writes only the settings and sets that were changed in other ways since. */
async function reapplySettings(
  service: Service,
  actor: Actor,
  request: Request,
  plan: ListPlan,
  underWay: RolloutRow[],
): Promise<void> {
  const { db } = service.store;
  for (const row of underWay) await authorizeRollout(db, actor, "deploy", row);
  const stacks = toConfigureIn(plan);
  if (stacks.length + plan.shown.shared.length === 0) return;
  await requireConfirmedPlan(db, actor, request, plan);
  await transactInBatches(service, stacks, (tx, batch) => configureTenants(service, tx, actor, batch));
  await transact(service, (tx) => writeSets(tx, actor, request.shared));
}

/**
 * Writes the settings and the sets before it starts the rollouts, so that they govern each deployment. Most lists take
 * one transaction. One that configures many stacks does the first of them in batches, and after a failure applying it
 * again does the rest.
 */
async function carryOut(service: Service, actor: Actor, request: Request, plan: ListPlan): Promise<RolloutRow[]> {
  const isSignup = plan.input.permission === "signup";
  const configure = (tx: Transaction, batch: StackToConfigure[]): Promise<void> =>
    isSignup ? createSignupStacks(tx, actor, batch) : configureTenants(service, tx, actor, batch);
  const stacks = toConfigureIn(plan);
  const [first, last] = [stacks.slice(0, -STACKS_AT_ONCE), stacks.slice(-STACKS_AT_ONCE)];
  await transactInBatches(service, first, configure);
  return transact(service, async (tx) => {
    await lockPurpose(tx.db, "lists");
    const newer = scopeOf(request);
    const others = await findReplaced(tx.db, newer);
    const [other] = others;
    if (!other) {
      await configure(tx, last);
      await writeSets(tx, actor, request.shared);
      return startRollouts(tx, actor, request, plan);
    }

    // Another request has come first. If it was the same list sent twice, its rollouts are the answer to both.
    if (isSignup) await requireOwnEarlierSignups(tx.db, actor, others, newer.stacks);
    else for (const row of others) await authorizeRollout(tx.db, actor, "deploy", row);
    if (isSameList(tx, others, request)) return others;
    throw new StackyardError(
      "wrong_status",
      `Another list has just been applied, as ${other.id}. Read the plan again.`,
    );
  });
}

/** The destroys wait for the ups, since a tenant that was renamed must not lose its old stack before it has the new. */
async function startRollouts(tx: Transaction, actor: Actor, request: Request, plan: ListPlan): Promise<RolloutRow[]> {
  const list = hashOfList(request);
  const signup = plan.input.permission === "signup" || undefined;
  const { stacks, shared, prune, digest, destroyCount, selector, project, ...pace } = request;
  const rollout = await readNewestNumber(tx.db);
  const members = {
    up: plan.tenants.flatMap(({ id, change, basis }) => (change ? [{ id, change, basis: { ...basis, rollout } }] : [])),
    destroy: plan.destroys.map((stack) => ({
      id: stack.id,
      change: {},
      basis: { ...basisOf(stack), rollout, selector },
    })),
  };
  const rows: RolloutRow[] = [];
  for (const operation of ["up", "destroy"] as const) {
    if (members[operation].length === 0) continue;
    const own = { plan: { ...pace, operation, signup }, stacks: members[operation], after: rows[0]?.id };
    rows.push(await createRollout(tx, actor, { ...own, change: {}, versions: {}, list }));
  }
  const counts = countBy(plan.shown.plan, ({ action }) => action);
  const details = { digest: plan.shown.digest, ...counts, rollouts: rows.map(({ id }) => id) };
  await audit(tx.db, actor, { action: "fleet.apply", details });
  return rows;
}

function projectsOf({ stacks, project }: Request): string[] {
  return project === undefined ? uniq(stacks.map(({ stack }) => parseStackId(stack).project)) : [project];
}

/** The stacks that an earlier list had and this one lacks. A stack that was never in a list is never pruned. */
async function findNotListed({ store }: Service, actor: Actor, request: Request): Promise<DeployedStack[]> {
  const { stacks, selector, project, dryRun, prune } = request;
  const listed = new Set(stacks.map(({ stack }) => stack));
  const projects = projectsOf(request);
  const { reach } = stackFilterFor(actor, permissionToRollOut({ dryRun }), project);
  if (prune) await requireKnownNegations(store.db, { reach }, selector);

  const known = await listDeployedStacks(store.db, { reach, projects, selector, fromList: true });
  return known.filter(({ id }) => !listed.has(id));
}

async function requireDestroyable(
  { store }: Service,
  actor: Actor,
  permission: StackPermission,
  stacks: DeployedStack[],
): Promise<void> {
  const ids = stacks.map(({ id }) => id);
  await authorizeStacks(store, actor, permission, ids);
  const protectedIds: string[] = [];
  for (const id of ids) if ((await findStack(store.db, id))?.protected) protectedIds.push(id);
  if (protectedIds.length === 0) return;
  const message = `These stacks are protected, and are not in the list: ${protectedIds.join(", ")}. Nothing was done.`;
  throw new StackyardError("stack_protected", message);
}

/** Notes which keys the list has given each stack, and sets the labels of those that need no deployment. */
async function recordListing(service: Service, actor: Actor, tenants: PlannedTenant[]): Promise<void> {
  const toWrite = tenants.filter(({ keys, shown }) => keys || shown?.action === "label");
  await transactInBatches(service, sortBy(toWrite, ["id"]), async (tx, batch) => {
    for (const { id, keys, labels, change, patch } of batch) {
      const stack = await lockStack(tx.db, id);
      if (keys) await updateStack(tx.db, stack, { listed_keys: keys });
      if (!change && !patch) await changeLabels(tx, service.settings, actor, stack, labels);
    }
  });
}
