// Reads what the guards in model/deployments/guards.ts need to know, and applies them: `checkGuards` when a request is
// accepted, `checkDeployment` when it begins, and `checkStep` when a step is claimed.
import { uniq } from "es-toolkit";
import { mayApply, type ApprovalDemand, type ApprovalFacts } from "../../model/deployments/approval.js";
import type { Approval } from "../../model/deployments/deployment.js";
import { requireAllowed, type GuardedWork } from "../../model/deployments/guards.js";
import { appliesChanges, endsStack } from "../../model/deployments/operations.js";
import { cancelledError, orRefusal, StackyardError } from "../../model/errors.js";
import type { Actor } from "../../model/identity/actor.js";
import { denialOf, type PolicyScope } from "../../model/policies/violations.js";
import { someBlockingDependents } from "../../store/dependencies.js";
import { getRollout } from "../../store/rollouts.js";
import { settingsOf } from "../../store/stacks.js";
import type { Db, DeploymentRow, StackRow } from "../../store/tables.js";
import { readBlock } from "../../store/versions.js";
import { authorizeStack, visibleNamesOf, targetOfRequest } from "../identity/access.js";
import { approverIdOf, currentRightsOf } from "../identity/rights.js";
import { policyRecordOf, uncheckedPolicies } from "../policies/scopes.js";
import { requireNotParting } from "../state/parting.js";
import { checkSelector } from "./basis.js";

/** Throws unless the work may go ahead on the stack as it is now. */
export async function checkGuards(db: Db, work: GuardedWork, stack: StackRow): Promise<void> {
  const { actor, version } = work;
  const block = version === null || version === stack.version ? null : await readBlock(db, version);
  const dependents = endsStack(work.operation) ? await someBlockingDependents(db, stack.id) : [];
  requireAllowed(work, {
    id: stack.id,
    ...(await targetOfRequest(db, actor, stack.id, work.options.labels)),
    settings: settingsOf(stack),
    dependents: uniq(await visibleNamesOf(db, actor, dependents)).join(", ") || undefined,
    expired: stack.expires_at !== null && stack.expires_at <= Date.now(),
    version: stack.version,
    block,
  });
  const { move } = work.options;
  if (move?.extent === "alone") await requireNotParting(db, actor, stack, move);
}

/** Checks an accepted deployment again, with the rights that its actor has now. */
export async function checkDeployment(
  db: Db,
  row: DeploymentRow,
  stack: StackRow,
  profiles: string[] = row.profiles ?? [],
): Promise<void> {
  const actor = await currentRightsOf(db, row.actor);
  await checkSelector(db, row, stack);
  await checkGuards(db, { ...row, actor, origin: row.source, profiles }, stack);
}

export function approvalDemandOf(row: DeploymentRow, stack: StackRow): ApprovalDemand {
  const requested = row.options.requireApproval ?? false;
  const byPolicy = policyRecordOf(row).violations.some(({ level }) => level === "approve");
  return requested || byPolicy || settingsOf(stack).requireApproval;
}

export async function approvalFactsOf(db: Db, row: DeploymentRow, stack: StackRow): Promise<ApprovalFacts> {
  const requesters = stack.separate_approver ? await requestersOf(db, row) : [];
  return {
    demand: approvalDemandOf(row, stack),
    diff: row.diff,
    approval: await standingApprovalOf(db, row),
    approvers: stack.approvers,
    barred: await Promise.all(requesters.map((actor) => approverIdOf(db, actor))),
  };
}

/** The deployment's approval, without the approvers who have since lost the right to approve. */
async function standingApprovalOf(db: Db, row: DeploymentRow): Promise<Approval | null> {
  const approval = row.approval;
  if (!approval) return null;
  const requireApprover = async (approver: Actor): Promise<void> =>
    authorizeStack(db, await currentRightsOf(db, approver), "approve", row.stack_id);
  const approvedBy: Approval["approvedBy"] = [];
  for (const given of approval.approvedBy) {
    const { kind, name, tokenId, ownerId, owner = name } = given;
    // A system actor's rights never change, and an approval that records no kind of approver cannot be checked.
    const approver =
      kind && kind !== "system" ? { kind, name, tokenId, owner: { id: ownerId, name: owner } } : undefined;
    if (!approver || !(await orRefusal(requireApprover({ ...approver, grants: [] })))) approvedBy.push(given);
  }
  return { ...approval, approvedBy };
}

/** Whoever started a rollout counts as a requester even after somebody else has resumed it. */
async function requestersOf(db: Db, row: DeploymentRow): Promise<Actor[]> {
  const rollout = row.rollout_id === null ? undefined : await getRollout(db, row.rollout_id);
  return rollout ? [row.actor, rollout.caller] : [row.actor];
}

/**
 * The guards for one engine step. It throws if the deployment may not go on, and returns `unapproved` if the step
 * has to be previewed and reviewed first.
 */
export async function checkStep(
  db: Db,
  row: DeploymentRow,
  stack: StackRow,
  step: string,
  policies: PolicyScope[],
): Promise<"allowed" | "unapproved"> {
  // The resources are already destroyed, so refusing this step would only leave an empty stack behind.
  if (step === "removeStack") return "allowed";
  await checkDeployment(db, row, stack);
  // A hook before the changes is a change too. One after them is covered by the approval that they had.
  if (!appliesChanges(row.operation, step) && step !== "beforeUp" && step !== "beforeDestroy") return "allowed";
  requireNoDenial(row);
  if ((await uncheckedPolicies(db, row, policies)).length > 0) return "unapproved";
  return mayApply(await approvalFactsOf(db, row, stack)) ? "allowed" : "unapproved";
}

export function requireNoDenial(row: DeploymentRow): void {
  const denial = denialOf(policyRecordOf(row).violations);
  if (denial) throw new StackyardError("policy_denied", denial.message);
}

/** The guards for a step that writes its result directly, and so makes no claim. */
export async function checkDirectStep(db: Db, row: DeploymentRow, stack: StackRow): Promise<void> {
  if (row.stop || row.status !== "running") throw cancelledError();
  await checkDeployment(db, row, stack);
}
