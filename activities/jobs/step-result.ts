import { canRunProgram } from "../../engine/pulumi.js";
import type { Failure } from "../../model/deployments/deployment.js";
import type { EngineStep, StepCall, StepResult } from "../../model/deployments/plan.js";
import { failure } from "../../model/deployments/status.js";
import { orRefusal, StackyardError } from "../../model/errors.js";
import type { RunRecord } from "../../model/runs/run.js";
import { openProgram } from "../../service/versions/open.js";
import type { DeploymentRow } from "../../store/tables.js";
import { backendOf } from "../session/backends.js";
import type { Context } from "../session/context.js";
import { currentRows } from "../session/rows.js";
import { findStateFault } from "../state/faults.js";

const credentialErrors = /\b40[13]\b|unauthori[sz]ed|credential|token/i;
const ROTATION_ADVICE =
  "If credentials in the stack's config were rotated, deploy once without a refresh, or use Pulumi 3.181 or later.";

/** Turns the record of an ended run into the result for the workflow. */
export async function toStepResult(
  context: Context,
  step: EngineStep,
  call: StepCall,
  record: RunRecord,
): Promise<StepResult> {
  const { outcome, error, passing, beforeEngine, kubernetes } = record;
  if (outcome === "succeeded") return { status: "succeeded", kubernetes };
  if (outcome === "stopped") return { status: "stopped" };
  if (error && passing && beforeEngine) return { status: "failed", error, passing, beforeEngine };

  const { row, stack } = await currentRows(context, call.id);
  const backend = await backendOf(context, stack);
  const fault = await findStateFault({ context, stack, backend, deploymentId: call.id }, error);
  if (fault) return { status: "failed", error: failure(fault.code, fault.message) };
  if (outcome === "lost" || !error) return { status: "lost" };
  // `cancel` may have created the stack, since it probes for locks with `stack init`.
  if (step === "createStack" && /stack '.*' already exists/.test(error.message)) return { status: "succeeded" };

  const failedStep = step === "preview" && call.inMemory && record.inRefresh ? "refresh" : step;
  if (call.runProgram || !programMayHelp(failedStep, error, passing)) return { status: "failed", error, passing };
  if (await programCanRun(context, row)) return { status: "failed", error, runProgram: true };
  const message = credentialErrors.test(error.message) ? `${error.message} ${ROTATION_ADVICE}` : error.message;
  return { status: "failed", error: { ...error, message } };
}

/** Without the program, providers get the credentials that are in the state, which may have been rotated since. */
function programMayHelp(step: EngineStep, error: Failure, temporary: boolean = false): boolean {
  if (step === "refresh") return !temporary && ["resource_failed", "engine_failed"].includes(error.code);
  return step === "destroy" && error.message.includes("--run-program");
}

async function programCanRun(context: Context, row: DeploymentRow): Promise<boolean> {
  const version = await orRefusal(openProgram(context, { program: row.program, version: row.version ?? undefined }));
  return !(version instanceof StackyardError) && canRunProgram(context.pulumi, version.entry.kind !== "project");
}
