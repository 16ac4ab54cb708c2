// What a run's start and end mean for its deployment and its stack. Each is written in the run's own transaction, so
// it holds even when no workflow is left to hear of it.
import type { EngineStep } from "../model/plan.js";
import type { RunResult } from "../model/run.js";
import { recordOrphans } from "./orphans.js";
import { updateDeployment, updateStack } from "./rows.js";
import { setStep } from "./steps.js";
import type { Db, DeploymentRow, StackRow } from "./tables.js";
import { tally } from "./tallies.js";

/** An up has started to apply: from here on, the stack remembers its request. */
export async function remember(trx: Db, row: DeploymentRow, stack: StackRow): Promise<void> {
  const renamed = stack.program !== null && stack.program !== row.program;
  await updateStack(trx, stack, {
    listed: 1,
    spec: row.spec,
    program: row.program,
    program_digest: row.program_digest,
    guarded: Number(renamed || stack.guarded),
    // Another program may bring other provider versions, which no event shows.
    ...(stack.program_digest !== row.program_digest && { facts: null }),
  });
  await updateDeployment(trx, row, { applied: 1 });
}

export async function applyResult(
  trx: Db,
  row: DeploymentRow,
  stack: StackRow,
  step: EngineStep | "repair",
  result: RunResult,
): Promise<void> {
  const { outcome, changes = {} } = result;
  if (!result.clean || result.error?.code === "locked") await updateStack(trx, stack, { dirty: 1 });
  if (step === "repair") return;

  const readOnly = step === "preview" || row.operation === "detect-drift";
  const changed = Object.keys(changes).some((op) => op !== "same" && op !== "read");
  if (outcome !== "succeeded" || (changed && !readOnly)) await updateStack(trx, stack, { facts: null });
  if (step === "refresh" && !readOnly && outcome === "succeeded" && row.operation === "refresh") {
    await updateStack(trx, stack, { drifted: 0 });
  }
  if (step === row.operation || step === "preview" || row.operation === "detect-drift") {
    await updateDeployment(trx, row, { changes: JSON.stringify(changes) });
  }
  if (step === row.operation && !readOnly) {
    const { create = 0, import: imported = 0, delete: deleted = 0 } = changes;
    await updateStack(trx, stack, { resources: Math.max(0, stack.resources + create + imported - deleted) });
  }
  if (outcome === "succeeded") await applySuccess(trx, row, stack, step, result);

  const cutOff = (result.cutOff ?? []).map((resource) => ({ urn: resource.urn, outline: JSON.stringify(resource) }));
  await recordOrphans(trx, row, cutOff);
  await setStep(trx, row, {
    name: step,
    status: outcome === "succeeded" ? outcome : outcome === "stopped" ? "cancelled" : "failed",
    changes,
    say: outcome === "lost" ? `the engine was lost during ${step}` : undefined,
  });
  if (outcome === "lost") await tally(trx, ["stackyard_recoveries_total", 1]);
}

async function applySuccess(
  trx: Db,
  row: DeploymentRow,
  stack: StackRow,
  step: EngineStep,
  { changes = {}, outputs, diff = [], resources = 0 }: RunResult,
): Promise<void> {
  if (row.operation === "detect-drift") {
    await updateDeployment(trx, row, { drift: JSON.stringify({ detected: diff.length > 0, resources: diff }) });
  } else if (step === "preview") {
    await updateDeployment(trx, row, { diff: JSON.stringify(diff) });
  } else if (step === "up") {
    const text = outputs ? JSON.stringify(outputs) : (stack.outputs ?? "{}");
    await updateDeployment(trx, row, { outputs: text });
    await updateStack(trx, stack, { outputs: text, resources: resources - (changes.delete ?? 0) });
  } else if (step === "removeStack") {
    await forgetStack(trx, stack);
  }
}

/** Clears all that a stack remembers. Its sequence, its history and its possible orphans stay. */
export async function forgetStack(trx: Db, stack: StackRow): Promise<void> {
  await updateStack(trx, stack, {
    ...{ listed: 0, backend: null, organization: null, program: null, program_digest: null },
    ...{ spec: null, good_spec: null, secure_config: null, facts: null, resources: 0, outputs: null },
    ...{ guarded: 0, dirty: 0, drifted: 0, expires_at: null, expiry_queued: null },
    ...{ hold_on_orphans: 0, require_approval: null, rollback_on_failure: 0, supersede: 0 },
    ...(stack.drift !== null && { drift: null, drift_unsynced: stack.drift_unsynced + 1 }),
  });
  await trx.deleteFrom("labels").where("stack_id", "=", stack.id).execute();
  await trx.deleteFrom("dependencies").where("stack_id", "=", stack.id).execute();
}
