// What the steps of a state edit or a release record. Each can be tried again, so each looks at what is on record.
import { countBy } from "es-toolkit";
import type { ResourceChange } from "../../model/deployments/changes.js";
import { describeDiff } from "../../model/deployments/diff.js";
import type { StepName } from "../../model/deployments/plan.js";
import { isFinal } from "../../model/deployments/status.js";
import { cancelledError, StackyardError } from "../../model/errors.js";
import { noPolicyRecord } from "../../model/policies/violations.js";
import { insertChanges, PREVIEW, readChanges } from "../../store/changes.js";
import { getDeployment, updateDeployment } from "../../store/deployments.js";
import { updateStack } from "../../store/stacks.js";
import { deleteStates, insertState, packState, type StateRole } from "../../store/states.js";
import type { Db, DeploymentRow, StackRow } from "../../store/tables.js";
import { recordPreview } from "../deployments/changes.js";
import { checkStep } from "../deployments/guards.js";
import { setStep } from "../deployments/steps.js";
import { policyScopesOf } from "../policies/scopes.js";
import { markInventoryDue, recordSummary, type StateSummary } from "../resources/inventory.js";
import type { Service } from "../service.js";
import { forgetStack } from "../stacks/forget.js";
import { transactOnDeployment } from "../transaction.js";
import { ifNothingRanSince } from "./readings.js";

interface EditPlan {
  changes: ResourceChange[];
  /** Absent unless the deployment is going to write the state. */
  states?: Record<StateRole, object>;
}

/** The plan counts as the deployment's preview, so approval and policies work on it as on any other. */
export async function recordPlan(
  service: Service,
  id: string,
  stack: StackRow,
  plan: EditPlan,
  startedAt: number,
): Promise<void> {
  const packed = new Map<StateRole, string[]>();
  for (const role of ["before", "after"] as const) {
    if (plan.states) packed.set(role, await packState(service.store.keys, stack.id, plan.states[role]));
  }
  await ifNothingRanSince(service, id, stack, async (trx, row) => {
    if (row.status !== "running" || row.applied) return;
    await requireAsShown(trx, row, plan.changes);
    await deleteStates(trx, id);
    for (const [role, parts] of packed) await insertState(trx, row, role, parts);
    const changes = countBy(plan.changes, ({ diff }) => diff.op);
    await recordPreview(trx, row, plan.changes, noPolicyRecord);
    await updateDeployment(trx, row, { changes });
    await setStep(trx, row, { name: "preview", status: "succeeded", changes, startedAt });
  });
}

/** An edit that was confirmed on the strength of a dry run does what that showed, or nothing. */
async function requireAsShown(trx: Db, { options }: DeploymentRow, changes: ResourceChange[]): Promise<void> {
  if (options.from === undefined) return;
  const { diff: shown } = await getDeployment(trx, options.from);
  if (shown && describeDiff(shown) === describeDiff(changes.map(({ diff }) => diff))) return;
  const message = "The state has changed since the preview, so this would no longer do what was shown.";
  throw new StackyardError("superseded", `${message} The state was left as it is.`);
}

/** Checks the guards, and records that the edit is being applied. Returns false if it has to be reviewed again. */
export function beginEdit(service: Service, id: string): Promise<boolean> {
  return transactOnDeployment(service, id, async ({ db }, row, stack) => {
    if (row.applied) return true;
    if (!(await mayApplyEdit(service, db, row, stack, "editState"))) return false;
    await updateDeployment(db, row, { applied: 1 });
    await updateStack(db, stack, { facts: null });
    await markInventoryDue(db, stack);
    await setStep(db, row, { name: "editState", status: "running" });
    return true;
  });
}

export function finishEdit(service: Service, id: string, summary: StateSummary): Promise<void> {
  return transactOnDeployment(service, id, async ({ db }, row, stack) => {
    if (row.steps.some(({ name, status }) => name === "editState" && status === "succeeded")) return;
    await updateStack(db, stack, { facts: null, resources: summary.inventory.length });
    await recordSummary({ db, keys: service.store.keys }, stack, summary);
    await recordAsDone(db, row, "editState");
  });
}

/** Drops the stack from Stackyard. Its state stays in the backend. Returns false if it has to be reviewed again. */
export function releaseStack(service: Service, id: string): Promise<boolean> {
  return transactOnDeployment(service, id, async ({ db }, row, stack) => {
    if (row.applied) return true;
    if (!(await mayApplyEdit(service, db, row, stack, "release"))) return false;
    await updateDeployment(db, row, { applied: 1 });
    await forgetStack(db, stack);
    await recordAsDone(db, row, "release");
    return true;
  });
}

async function mayApplyEdit(
  { settings }: Service,
  trx: Db,
  row: DeploymentRow,
  stack: StackRow,
  step: StepName,
): Promise<boolean> {
  if (row.stop || isFinal(row.status)) throw cancelledError();
  return (await checkStep(trx, row, stack, step, policyScopesOf(settings, row.operation))) === "allowed";
}

async function recordAsDone(trx: Db, row: DeploymentRow, step: StepName): Promise<void> {
  await insertChanges(trx, row, step, await readChanges(trx, row.id, PREVIEW));
  await setStep(trx, row, { name: step, status: "succeeded", changes: row.changes });
}
