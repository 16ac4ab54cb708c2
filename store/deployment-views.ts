import type { Deployment, Page } from "../model/deployment.js";
import { deploymentWorkflowId, parseStackId } from "../model/names.js";
import type { DeploymentResult } from "../model/plan.js";
import type { Settings } from "../model/settings.js";
import type { Operation, Status } from "../model/status.js";
import { paged } from "./rows.js";
import { fromJson, toTime, type Db, type DeploymentRow } from "./tables.js";

export function toDeployment(row: DeploymentRow, { uiUrl, namespace }: Settings["temporal"]): Deployment {
  const path = `namespaces/${encodeURIComponent(namespace)}/workflows/${encodeURIComponent(deploymentWorkflowId(row.id))}`;
  return {
    id: row.id,
    ...parseStackId(row.stack_id),
    sequence: row.sequence,
    operation: row.operation,
    status: row.status,
    source: row.source,
    requestedBy: row.requested_by,
    message: row.message,
    program: row.program,
    programDigest: row.program_digest,
    progress: fromJson(row.progress),
    changes: fromJson(row.changes),
    outputs: fromJson(row.outputs),
    error: fromJson(row.error),
    steps: fromJson(row.steps),
    possibleOrphans: fromJson(row.possible_orphans),
    diff: fromJson(row.diff),
    approval: fromJson(row.approval),
    drift: fromJson(row.drift),
    health: fromJson(row.health),
    rollbackId: row.rollback_id,
    repairId: row.repair_id,
    rolloutId: row.rollout_id,
    createdAt: toTime(row.created_at),
    startedAt: toTime(row.started_at),
    finishedAt: toTime(row.finished_at),
    temporalUrl: uiUrl ? `${uiUrl.replace(/\/+$/, "")}/${path}` : null,
  };
}

export function toResult(row: DeploymentRow): DeploymentResult {
  const { id, status } = row;
  const outputs = row.outputs !== null && row.outputs.length <= 128 * 1024 ? row.outputs : null;
  const [progress, changes] = [
    fromJson<Deployment["progress"]>(row.progress),
    fromJson<Deployment["changes"]>(row.changes),
  ];
  return { id, status, progress, changes, outputs: fromJson(outputs), error: fromJson(row.error) };
}

export interface DeploymentFilter {
  projects?: string[];
  stackId?: string;
  status?: Status;
  operation?: Operation;
  cursor?: string;
  limit: number;
}

/** Newest first. */
export async function listDeployments(db: Db, filter: DeploymentFilter): Promise<Page<DeploymentRow>> {
  let query = db.selectFrom("deployments").selectAll();
  if (filter.projects) query = query.where("project", "in", filter.projects.length > 0 ? filter.projects : [""]);
  if (filter.stackId) query = query.where("stack_id", "=", filter.stackId);
  if (filter.status) query = query.where("status", "=", filter.status);
  if (filter.operation) query = query.where("operation", "=", filter.operation);
  if (filter.cursor) query = query.where("n", "<", Number(filter.cursor));
  const found = await query
    .orderBy("n", "desc")
    .limit(filter.limit + 1)
    .execute();
  const { rows, next } = paged(found, filter.limit, (row) => String(row.n));
  return { items: rows.map((row) => ({ ...row, diff: null })), next };
}
