// What users do about possible orphans.
import type { Deployment, Orphan, Page, Paging } from "../../model/deployments/deployment.js";
import { StackyardError } from "../../model/errors.js";
import { stackFilterFor } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import { parseStackId, parseUrn } from "../../model/names.js";
import { closeOrphan, findOpenOrphan, listOpenOrphans, type OrphanFilter } from "../../store/orphans.js";
import { toTime, type Db, type OrphanRow } from "../../store/tables.js";
import { audit } from "../audit/record.js";
import type { Submission } from "../deployments/authorize.js";
import { wakeIfReady } from "../deployments/queue.js";
import { findRepeat, submitDeployment } from "../deployments/submit.js";
import { authorizeStack } from "../identity/access.js";
import type { Service } from "../service.js";
import { transact } from "../transaction.js";

const LISTED_AFTER_DISMISSAL = 500;

export function findOrphans(
  { store }: Service,
  actor: Actor,
  query: Paging & { project?: string },
): Promise<Page<Orphan>> {
  return pageOfOrphans(store.db, stackFilterFor(actor, "read", query.project), query);
}

export async function findStackOrphans(
  { store }: Service,
  actor: Actor,
  stackId: string,
  paging: Paging,
): Promise<Page<Orphan>> {
  await authorizeStack(store.db, actor, "read", stackId);
  return pageOfOrphans(store.db, { stackId }, paging);
}

/** Queues the import of an orphan. `id` is the resource's ID in its cloud. */
export async function adoptOrphan(
  service: Service,
  actor: Actor,
  stackId: string,
  adopt: { urn: string; id: string },
  idempotencyKey?: string,
): Promise<Deployment> {
  await authorizeStack(service.store.db, actor, "deploy", stackId);
  const request = { operation: "adopt" } as const;
  const submission: Submission = { stackId, request, idempotencyKey, internal: { adopt } };
  // On a repeated request, the first one's deployment may already have closed the report.
  if (!(await findRepeat(service.store, submission))) await getOrphan(service.store.db, stackId, adopt.urn);
  return submitDeployment(service, actor, submission);
}

/** Drops the report of an orphan, and returns the stack's reports that are left. */
export function dismissOrphan(service: Service, actor: Actor, stackId: string, urn: string): Promise<Page<Orphan>> {
  return transact(service, async (tx) => {
    await authorizeStack(tx.db, actor, "manage", stackId);
    await closeOrphan(tx.db, await getOrphan(tx.db, stackId, urn), "dismissed", actor.name);
    await audit(tx.db, actor, { action: "orphan.dismiss", stackId, details: { urn } });
    await wakeIfReady(tx, stackId);
    return pageOfOrphans(tx.db, { stackId }, { limit: LISTED_AFTER_DISMISSAL });
  });
}

/** The oldest open report of a URN. Each report is a resource that may exist, so each is dealt with by itself. */
export async function getOrphan(db: Db, stackId: string, urn: string): Promise<OrphanRow> {
  const row = await findOpenOrphan(db, stackId, urn);
  if (row) return row;
  const message = `${stackId} has no possible orphan with that URN.`;
  throw new StackyardError("not_found", message);
}

export async function pageOfOrphans(db: Db, filter: OrphanFilter, paging: Paging): Promise<Page<Orphan>> {
  const { items, next } = await listOpenOrphans(db, filter, paging);
  return { items: items.map(toOrphan), next };
}

function toOrphan(row: OrphanRow): Orphan {
  return {
    ...parseStackId(row.stack_id),
    urn: row.urn,
    type: parseUrn(row.urn).type,
    deploymentId: row.deployment_id,
    foundAt: toTime(row.found_at),
  };
}
