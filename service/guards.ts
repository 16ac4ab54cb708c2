// Reads what the model's guards need to know, and applies them.
import { mayApply, type ApprovalFacts } from "../model/approval.js";
import { StackyardError } from "../model/errors.js";
import { requireAllowed, type GuardedWork } from "../model/guards.js";
import { appliesChanges, endsStack } from "../model/operations.js";
import type { Options } from "../model/spec.js";
import type { Block } from "../model/versions.js";
import { denialOf, type PolicyScope } from "../model/violations.js";
import { someDependents } from "../store/dependencies.js";
import { settingsOf } from "../store/stacks.js";
import { fromJson, type Db, type DeploymentRow, type StackRow } from "../store/tables.js";
import { readBlock } from "../store/versions.js";
import { actorOfDeployment, currentRightsOf } from "./actors.js";
import { policyRecordOf, uncheckedPolicies } from "./policies/scopes.js";

/** Throws unless the work may go ahead on the stack as it is now. */
export async function checkGuards(db: Db, work: GuardedWork, stack: StackRow): Promise<void> {
  const settings = settingsOf(stack);
  const { version } = work;
  const block = version === null || version === stack.version ? null : await readBlock(db, version);
  requireAllowed(work, {
    id: stack.id,
    project: stack.project,
    protected: settings.protected,
    demandsApproval: settings.requireApproval !== false,
    dependents: endsStack(work.operation) ? await someDependents(db, stack.id) : [],
    expired: stack.expires_at !== null && stack.expires_at <= Date.now(),
    repairsDrift: settings.drift?.repair ?? false,
    version: stack.version,
    pinned: settings.pinned,
    block: fromJson<Block>(block),
  });
}

/** Checks an accepted deployment again, with the rights that its actor has now. */
export async function checkDeployment(
  db: Db,
  row: DeploymentRow,
  stack: StackRow,
  profiles: string[] = fromJson<string[]>(row.profiles) ?? [],
): Promise<void> {
  const actor = await currentRightsOf(db, actorOfDeployment(row));
  await checkGuards(db, { actor, operation: row.operation, source: row.source, profiles, version: row.version }, stack);
}

export function approvalFactsOf(row: DeploymentRow, stack: StackRow): ApprovalFacts {
  const requested = fromJson<Options>(row.options).requireApproval ?? false;
  const byPolicy = policyRecordOf(row).violations.some(({ level }) => level === "approve");
  return {
    demand: requested || byPolicy || settingsOf(stack).requireApproval,
    diff: fromJson(row.diff),
    approval: fromJson(row.approval),
  };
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
  // The resources are gone by now, and an empty stack is of no use to anyone.
  if (step === "removeStack") return "allowed";
  await checkDeployment(db, row, stack);
  if (!appliesChanges(row.operation, step)) return "allowed";
  requireNoDenial(row);
  if ((await uncheckedPolicies(db, row, policies)).length > 0) return "unapproved";
  return mayApply(approvalFactsOf(row, stack)) ? "allowed" : "unapproved";
}

export function requireNoDenial(row: DeploymentRow): void {
  const denial = denialOf(policyRecordOf(row).violations);
  if (denial) throw new StackyardError("policy_denied", denial.message);
}
