// Which checks a deployment has, and whether its stack is still as the deployment left it.
import type { Check } from "../../model/checks/check.js";
import { kubernetesCheck } from "../../model/checks/rules.js";
import { traitsOf } from "../../model/deployments/operations.js";
import { findLastAppliedUp, isBeingChanged } from "../../store/deployments.js";
import { findStack } from "../../store/stacks.js";
import type { Db, DeploymentRow, StackRow } from "../../store/tables.js";
import { getVersion } from "../../store/versions.js";
import type { Service } from "../service.js";

async function declaredChecksOf(db: Db, version: string | null): Promise<Check[]> {
  return version === null ? [] : (await getVersion(db, version)).info.checks;
}

export async function runsDeclaredChecks(db: Db, { operation, options, version }: DeploymentRow): Promise<boolean> {
  if (!traitsOf(operation).remembersRequest || options.checks === false) return false;
  return (await declaredChecksOf(db, version)).length > 0;
}

/** The version's checks. The Kubernetes check comes first, by default if the deployment has found objects to watch. */
export async function checksOf(
  { store }: Service,
  row: DeploymentRow,
  kubernetes: boolean = Boolean(row.health?.objects.length),
): Promise<Check[]> {
  const declared = await declaredChecksOf(store.db, row.version);
  return kubernetes ? [kubernetesCheck, ...declared] : declared;
}

export type Standing =
  /** `lastUp` is the deployment itself, or a later `up` of the same version that succeeded. */
  | { is: "current"; stack: StackRow; lastUp: DeploymentRow }
  /** An `up` or a destroy is at work, so a measurement would say nothing. */
  | { is: "changing" }
  /** It was destroyed, or runs something else. */
  | { is: "superseded" };

/** For a deployment that is over. */
export async function standingOf(db: Db, row: DeploymentRow): Promise<Standing> {
  const stack = await findStack(db, row.stack_id);
  if (!stack?.program || (row.stack_identity ?? stack.identity) !== stack.identity) return { is: "superseded" };
  if (await isBeingChanged(db, stack.id)) return { is: "changing" };
  const lastUp = stack.last_update === row.id ? row : await findLastAppliedUp(db, stack.id);
  const runsTheSame = lastUp?.id === row.id || (lastUp?.status === "succeeded" && lastUp.version === row.version);
  return lastUp && runsTheSame ? { is: "current", stack, lastUp } : { is: "superseded" };
}
