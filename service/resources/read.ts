// What users read about resources, and about how two deployments differ.
import type { Page, Paging } from "../../model/deployments/deployment.js";
import { traitsOf } from "../../model/deployments/operations.js";
import { stackNotFound, StackyardError } from "../../model/errors.js";
import { authorize, stackFilterFor } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import { parseStackId, parseUrn } from "../../model/names.js";
import type { HistoryEntry, Resource, ResourceSearch } from "../../model/resources/resources.js";
import { compareSpecs, type Comparison } from "../../model/stacks/comparison.js";
import type { Spec } from "../../model/stacks/spec.js";
import { listHistory, type HistoryRow } from "../../store/changes.js";
import { getDeployment, listDeployments } from "../../store/deployments.js";
import type { ResourceRow } from "../../store/fleet-tables.js";
import { listResources, type ResourceFilter } from "../../store/resources.js";
import { findStack, getStack } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import { toTime, type Db, type DeploymentRow } from "../../store/tables.js";
import { specOf } from "../deployments/request.js";
import { authorizeStack, targetOf } from "../identity/access.js";
import type { Service } from "../service.js";

interface ResourceQuery extends Paging, ResourceSearch {
  project?: string;
}

export function findResources({ store }: Service, actor: Actor, query: ResourceQuery): Promise<Page<Resource>> {
  return pageOfResources(store.db, { ...query, ...stackFilterFor(actor, "read", query.project) }, query);
}

export async function findStackResources(
  { store }: Service,
  actor: Actor,
  stackId: string,
  query: ResourceQuery,
): Promise<Page<Resource>> {
  await authorizeStack(store.db, actor, "read", stackId);
  await getStack(store.db, stackId);
  return pageOfResources(store.db, { ...query, stackId }, query);
}

async function pageOfResources(db: Db, filter: ResourceFilter, paging: Paging): Promise<Page<Resource>> {
  const { items, next } = await listResources(db, filter, paging);
  const toResource = ({ stack_id, urn, id, parent, protect, retain, external }: ResourceRow): Resource => ({
    ...parseStackId(stack_id),
    urn,
    ...parseUrn(urn),
    id,
    parent,
    protect: Boolean(protect),
    retain: Boolean(retain),
    external: Boolean(external),
  });
  return { items: items.map(toResource), next };
}

/** A stack that has been destroyed still has its history. */
export async function findHistory(
  { store }: Service,
  actor: Actor,
  stackId: string,
  query: Paging & { urn?: string },
): Promise<Page<HistoryEntry>> {
  await authorizeStack(store.db, actor, "read", stackId);
  if (!(await findStack(store.db, stackId))) throw stackNotFound(stackId);
  const { items, next } = await listHistory(store.db, stackId, query.urn, query);
  const toEntry = ({ id, operation, step, requested_by, message, version, time, diff }: HistoryRow): HistoryEntry => ({
    ...diff,
    deploymentId: id,
    operation,
    step,
    requestedBy: requested_by,
    message,
    version,
    time: toTime(time),
  });
  return { items: items.map(toEntry), next };
}

/** What changed from the deployment `fromId` to `toId`. By default, from the stack's last good `up` before it. */
export async function compareDeployments(
  { store }: Service,
  actor: Actor,
  toId: string,
  fromId?: string,
): Promise<Comparison> {
  const to = await getDeployment(store.db, toId);
  authorize(actor, "read", await targetOf(store.db, actor, to.stack_id));
  const from = fromId === undefined ? await goodUpBefore(store.db, to) : await getDeployment(store.db, fromId);
  authorize(actor, "read", await targetOf(store.db, actor, from.stack_id));
  return { from: from.id, to: to.id, differences: compareSpecs(checkedSpecOf(store, from), checkedSpecOf(store, to)) };
}

async function goodUpBefore(db: Db, row: DeploymentRow): Promise<DeploymentRow> {
  const filter = { stackId: row.stack_id, operation: "up", status: "succeeded" } as const;
  const [earlier] = (await listDeployments(db, filter, { cursor: String(row.n), limit: 1 })).items;
  if (earlier) return earlier;
  throw new StackyardError(
    "not_found",
    `${row.stack_id} had no successful update before ${row.id}, so there is nothing to compare it with.`,
  );
}

/** Only the program knows which inputs are secret, so the spec of a deployment that did not run it is never shown. */
function checkedSpecOf(store: Store, row: DeploymentRow): Spec {
  if (!traitsOf(row.operation).runsProgram) {
    throw new StackyardError(
      "invalid_request",
      `${row.id} is a ${row.operation}. Only updates and previews can be compared.`,
    );
  }
  return specOf(store, row);
}
