// A list from an actor that has only the scope `signup`. It may do what separate signups of its rows could, and it may
// give the stacks that it creates their order and one label for the tenant.
import { isEqual, omit } from "es-toolkit";
import { StackyardError } from "../../model/errors.js";
import type { ParsedApplyRequest, Tenant } from "../../model/fleet/fleet.js";
import { authorize, hasNamedScope, isAllowed, refuseFor, requireSomewhere } from "../../model/identity/access.js";
import { callerIdOf, type Actor } from "../../model/identity/actor.js";
import { newStackValuesOf } from "../../model/identity/signup.js";
import { parseStackId } from "../../model/names.js";
import { permissionToRollOut } from "../../model/rollouts/rules.js";
import { isReader } from "../../model/stacks/references.js";
import { isInScope, type StackScope } from "../../model/stacks/selector.js";
import type { Spec } from "../../model/stacks/spec.js";
import { dependsOnOf } from "../../store/dependencies.js";
import { labelsOf } from "../../store/labels.js";
import { listMemberStacks } from "../../store/members.js";
import { listSharedScopes } from "../../store/shared-values.js";
import { findStack, lockStack } from "../../store/stacks.js";
import type { Db, RolloutRow, StackRow } from "../../store/tables.js";
import { targetOfRequest } from "../identity/access.js";
import type { Service } from "../service.js";
import { defaultSettings, writePatch } from "../stacks/configure.js";
import { authorizeLabelChange, requireLabelsAllowed } from "../stacks/labels.js";
import type { Transaction } from "../transaction.js";
import { lockToConfigure, type StackToConfigure } from "./settings.js";

type Labels = Record<string, string>;

/** Whether the actor has the scope `signup`, and lacks the usual right on one of the rows. */
export async function needsSignupScope(db: Db, actor: Actor, request: ParsedApplyRequest): Promise<boolean> {
  if (!hasNamedScope(actor, "signup")) return false;
  for (const { stack, labels } of request.stacks) {
    if (!isAllowed(actor, permissionToRollOut(request), await targetOfRequest(db, actor, stack, labels))) return true;
  }
  return false;
}

/**
 * A signup takes the place only of the same caller's signup of the same stacks, such as one that has failed. The
 * refusal names no rollout, since the actor may not see those of others.
 */
export async function requireOwnEarlierSignups(
  db: Db,
  actor: Actor,
  earlier: RolloutRow[],
  stacks: Set<string>,
): Promise<void> {
  for (const { id, plan, caller } of earlier) {
    const isOwn = plan.signup && callerIdOf(caller) === callerIdOf(actor);
    const unfinished = [
      ...(await listMemberStacks(db, id, { status: "pending" })),
      ...(await listMemberStacks(db, id, { status: "running" })),
    ];
    if (isOwn && unfinished.every((stack) => stacks.has(stack))) continue;
    const message = "Another list has unfinished work on one of these stacks. Send the signup again when it has ended.";
    throw new StackyardError("wrong_status", message);
  }
}

/** Checks a row of a signup, and returns it with the profiles and the labels that the actor's grant gives a new stack. */
export async function asSignupRow(
  service: Service,
  actor: Actor,
  row: Tenant,
  { stack, before, rows }: { stack: StackRow | undefined; before: Spec; rows: Set<string> },
): Promise<Tenant> {
  const { store, settings } = service;
  const id = row.stack;
  const { project } = parseStackId(id);
  const program = row.program ?? before.program;
  const { profiles, labels: granted = {} } = before.program === null ? newStackValuesOf(actor, program) : {};
  const labels = { ...row.labels, ...granted };
  requireSomewhere(actor, ["signup"], project);
  const target = await targetOfRequest(store.db, actor, id, labels);
  authorize(actor, "signup", { ...target, program, profiles: [...before.profiles, ...(profiles ?? [])] });
  if (before.program !== null && before.program !== program) refuseFor(actor, "may not change a stack's program");

  const present = await labelsOf(store.db, id);
  await requireLabelsAllowed(store, settings, actor, stack ?? id, present, granted);
  if (stack?.listed) {
    await requireSameAsPresent(store.db, actor, row, present);
    return { ...omit(row, ["dependsOn"]), profiles, labels };
  }
  if (!hasAll(labels, row.labels)) refuseFor(actor, "may not change the labels that it gives each new stack");
  await requireLabelGainsNothing(service, actor, id, granted, labels);
  for (const upstream of row.dependsOn ?? [])
    await requireMayDependOn(store.db, actor, { project, labels }, upstream, rows);
  return { ...row, profiles, labels };
}

function hasAll(labels: Labels, wanted: Labels = {}): boolean {
  return isEqual({ ...labels, ...wanted }, labels);
}

/** A repeated signup names the label and the dependencies that its stacks already have. */
async function requireSameAsPresent(db: Db, actor: Actor, row: Tenant, labels: Labels): Promise<void> {
  if (!hasAll(labels, row.labels)) refuseFor(actor, "may label only the stacks that it creates");
  const present = await dependsOnOf(db, row.stack);
  if (row.dependsOn?.some((id) => !present.includes(id))) {
    refuseFor(actor, "may give dependencies only to the stacks that it creates");
  }
}

/** The tenant's label is only a name. With it, a stack must get nothing that the grant's own labels would not give it. */
async function requireLabelGainsNothing(
  { store, settings }: Service,
  actor: Actor,
  id: string,
  granted: Labels,
  labels: Labels,
): Promise<void> {
  const { project } = parseStackId(id);
  await requireLabelsAllowed(store, settings, actor, id, granted, labels);
  authorizeLabelChange(settings, actor, defaultSettings, { project, labels: granted }, { project, labels });
  const isMoved = (set: StackScope): boolean => isInScope(set, project, granted) !== isInScope(set, project, labels);
  if ((await listSharedScopes(store.db, project)).some(isMoved)) {
    refuseFor(actor, "may not set this label: it changes which shared values the stack gets");
  }
}

/**
 * A dependency keeps a stack from being destroyed, and lets a signup's run read its outputs. So it must be on a stack
 * that the same signup creates, or on one that is open to the reader. A stack that is missing gets the same refusal as
 * one that is closed, so that names cannot be probed.
 */
async function requireMayDependOn(
  db: Db,
  actor: Actor,
  reader: { project: string; labels: Labels },
  id: string,
  rows: Set<string>,
): Promise<void> {
  const stack = await findStack(db, id);
  const readers = stack?.readable_by;
  if (stack?.listed ? readers && isReader(readers, reader.project, reader.labels) : rows.has(id)) return;
  refuseFor(
    actor,
    `may depend only on stacks that it creates or that let this one read their outputs, and not on ${id}`,
  );
}

/** Gives a signup's new stacks their labels and dependencies. It throws if another request has taken a name meanwhile. */
export async function createSignupStacks(tx: Transaction, actor: Actor, stacks: StackToConfigure[]): Promise<void> {
  await lockToConfigure(tx.db, stacks);
  for (const { id, patch } of stacks) {
    const stack = await lockStack(tx.db, id);
    if (stack.listed) throw new StackyardError("wrong_status", `${id} has just been created. Send the signup again.`);
    await writePatch(tx, actor, stack, patch);
  }
}
