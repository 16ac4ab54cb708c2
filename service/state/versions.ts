// Lists and compares the state versions of a stack in the store.
import type { Page } from "../../model/deployments/deployment.js";
import { StackyardError } from "../../model/errors.js";
import type { Actor } from "../../model/identity/actor.js";
import { STORE_BACKEND } from "../../model/state/backend.js";
import type { StateComparison, StateVersion } from "../../model/state/versions.js";
import { compareStates } from "../../state/compare.js";
import { openStateStore } from "../../state/packing.js";
import { readStateVersion } from "../../state/read.js";
import { toPage } from "../../store/queries.js";
import { findStack, getStack } from "../../store/stacks.js";
import { findHead } from "../../store/state-heads.js";
import { findStateVersion, listStateVersions, type ListedStateVersion } from "../../store/state-versions.js";
import { toTime, type Db } from "../../store/tables.js";
import { auditSecretRead } from "../audit/record.js";
import { authorizeStack } from "../identity/access.js";
import type { Service } from "../service.js";
import { maskerOfStack } from "../stacks/masking.js";

/** A preview may have left an empty state in the store, of a stack that was then deployed to another backend. */
export async function isInStore(db: Db, stackId: string): Promise<boolean> {
  if (!(await findHead(db, stackId))) return false;
  const backend = (await findStack(db, stackId))?.backend;
  return !backend || backend === STORE_BACKEND;
}

export async function requireStateVersion(db: Db, stackId: string, stateVersion: number): Promise<void> {
  if (await findStateVersion(db, { stack_id: stackId, version: stateVersion })) return;
  throw new StackyardError("not_found", `Version ${stateVersion} of the state of ${stackId} is not kept.`);
}

/** Newest first. They are kept after their stack is destroyed, or its state is moved out of the store. */
export async function findStateVersions(
  { store }: Service,
  actor: Actor,
  stackId: string,
  { before, limit }: { before?: number; limit: number },
): Promise<Page<StateVersion>> {
  await authorizeStack(store.db, actor, "read", stackId);
  const rows = await listStateVersions(store.db, stackId, { before, limit: limit + 1 });
  if (rows.length === 0 && before === undefined) await getStack(store.db, stackId);
  const head = await findHead(store.db, stackId);
  const stateVersions = rows.map((row) => toStateVersion(row, head?.version));
  return toPage(stateVersions, limit, ({ version }) => String(version));
}

function toStateVersion(row: ListedStateVersion, current: number | undefined): StateVersion {
  const { version, kind, status, message, resources, bytes, flaw } = row;
  return {
    version,
    kind,
    status,
    current: version === current,
    deploymentId: row.deployment_id,
    by: row.requested_by,
    message,
    startedAt: toTime(row.started_at),
    finishedAt: toTime(row.ended_at),
    resources,
    bytes,
    flaw,
  };
}

/**
 * By default, `to` is compared with the state version before it. The result shows properties, so it takes the same
 * rights as an export.
 */
export async function compareStateVersions(
  service: Service,
  actor: Actor,
  stackId: string,
  { from, to }: { from?: number; to: number },
): Promise<StateComparison> {
  const { store } = service;
  await authorizeStack(store.db, actor, "readSecrets", stackId);
  await requireStateVersion(store.db, stackId, to);
  const [previous] = await listStateVersions(store.db, stackId, { before: to, limit: 1 });
  const earlier = from ?? previous?.version ?? to;
  await requireStateVersion(store.db, stackId, earlier);
  await auditSecretRead(service, actor, { stackId }, `versions ${earlier} and ${to} of the state`);

  const states = await openStateStore(store);
  const before = await readStateVersion(states, stackId, earlier);
  const after = await readStateVersion(states, stackId, to);
  const masker = maskerOfStack(store, await findStack(store.db, stackId));
  return { from: earlier, to, resources: compareStates(before, after, masker) };
}
