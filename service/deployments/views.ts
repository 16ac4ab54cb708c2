// A deployment's row in the forms that users and workflows get.
import { pick } from "es-toolkit";
import type { Deployment } from "../../model/deployments/deployment.js";
import type { DeploymentResult } from "../../model/deployments/plan.js";
import { isFinal } from "../../model/deployments/status.js";
import { titleOf } from "../../model/deployments/titles.js";
import { deploymentWorkflowId, parseStackId } from "../../model/names.js";
import type { Settings } from "../../model/settings.js";
import { toTime, type DeploymentRow } from "../../store/tables.js";
import { policyRecordOf } from "../policies/scopes.js";
import type { Service } from "../service.js";
import { countsOf } from "./counts.js";
import { maskedRequestOf } from "./request.js";

/** Larger outputs are left out of a workflow's result, which is kept in Temporal's history. */
const LARGEST_OUTPUTS = 128 * 1024;

/** A deployment as lists show it: without its request and its diff, which can be large. */
export function toListedDeployment(service: Service, row: DeploymentRow): Deployment {
  return { ...toDeployment(service, { ...row, intent: null, spec: null }), diff: null };
}

/** `wait` is null here. Callers that show it fill it in, since it depends on the stack and the time. */
export function toDeployment({ settings, store }: Service, row: DeploymentRow): Deployment {
  return {
    id: row.id,
    ...parseStackId(row.stack_id),
    sequence: row.sequence,
    operation: row.operation,
    title: titleOf(row),
    status: row.status,
    stopping: stoppingOf(row),
    source: row.source,
    requestedBy: row.requested_by,
    message: row.message,
    program: row.program,
    programDigest: row.program_digest ?? row.version,
    version: row.version,
    request: maskedRequestOf(store, row),
    applied: Boolean(row.applied),
    progress: row.progress,
    changes: row.changes,
    counts: countsOf(row),
    outputs: row.outputs,
    error: row.error,
    cause: row.cause,
    steps: row.steps,
    hooks: row.hooks,
    possibleOrphans: row.possible_orphans,
    diff: row.diff,
    violations: policyRecordOf(row).violations,
    wait: null,
    override: row.override,
    approval: row.approval,
    drift: row.drift,
    health: row.health,
    checks: row.checks ?? [],
    rollbackId: row.rollback_id,
    repairId: row.repair_id,
    rolloutId: row.rollout_id,
    pool: row.plan?.pool ?? null,
    worker: row.worker,
    createdAt: toTime(row.created_at),
    startedAt: toTime(row.started_at),
    finishedAt: toTime(row.finished_at),
    temporalUrl: temporalUrlOf(settings, row.id),
  };
}

function stoppingOf({ status, stop }: DeploymentRow): Deployment["stopping"] {
  if (stop === null || isFinal(status)) return null;
  return stop === "force" ? "force" : "cancel";
}

function temporalUrlOf({ temporal }: Settings, id: string): string | null {
  if (!temporal.uiUrl) return null;
  const base = temporal.uiUrl.replace(/\/+$/, "");
  const namespace = encodeURIComponent(temporal.namespace);
  return `${base}/namespaces/${namespace}/workflows/${encodeURIComponent(deploymentWorkflowId(id))}`;
}

export function toResult(row: DeploymentRow): DeploymentResult {
  const outputsFit = JSON.stringify(row.outputs).length <= LARGEST_OUTPUTS;
  return { ...pick(row, ["id", "status", "progress", "changes", "error"]), outputs: outputsFit ? row.outputs : null };
}
