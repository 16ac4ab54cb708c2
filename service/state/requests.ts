// Requests to edit, restore or export a stack's state.
import type { Deployment } from "../../model/deployments/deployment.js";
import { StackyardError } from "../../model/errors.js";
import type { Actor } from "../../model/identity/actor.js";
import { requireOwnUrn } from "../../model/names.js";
import type { StateRequest } from "../../model/state/request.js";
import { openStateStore } from "../../state/packing.js";
import { readCurrentState, readStateVersion } from "../../state/read.js";
import { findDeployment, getDeployment } from "../../store/deployments.js";
import { getStack } from "../../store/stacks.js";
import { hasStates } from "../../store/states.js";
import type { Db } from "../../store/tables.js";
import { auditSecretRead } from "../audit/record.js";
import { submitDeployment } from "../deployments/submit.js";
import { authorizeStack } from "../identity/access.js";
import type { Service } from "../service.js";
import { receiveFromWorker } from "./handover.js";
import { requireStateVersion, isInStore } from "./versions.js";

export async function submitStateEdit(
  service: Service,
  actor: Actor,
  stackId: string,
  request: StateRequest,
  idempotencyKey?: string,
): Promise<Deployment> {
  await authorizeStack(service.store.db, actor, "deploy", stackId);
  const { edits, restore, restoreVersion, dryRun, from, ...options } = request;
  if (restore !== undefined) await requireRestorable(service.store.db, stackId, restore);
  if (restoreVersion !== undefined) await requireStateVersion(service.store.db, stackId, restoreVersion);
  if (from !== undefined) await requireDryRun(service.store.db, stackId, from);
  for (const [index, edit] of (edits ?? []).entries()) requireOwnUrn(stackId, edit.urn, `edits.${index}.urn`);
  return submitDeployment(service, actor, {
    stackId,
    request: { ...options, operation: dryRun ? "preview-edit" : "edit-state" },
    edits,
    internal: { restore, restoreVersion, from },
    idempotencyKey,
    askedFor: ["state", request],
  });
}

async function requireDryRun(db: Db, stackId: string, id: string): Promise<void> {
  const row = await findDeployment(db, id);
  if (row?.stack_id === stackId && row.operation === "preview-edit" && row.status === "succeeded") return;
  throw new StackyardError("invalid_request", `${id} is not a finished dry run of a state edit of ${stackId}.`);
}

async function requireRestorable(db: Db, stackId: string, id: string): Promise<void> {
  const row = await getDeployment(db, id);
  if (row.stack_id !== stackId) throw new StackyardError("invalid_request", `${id} is not a deployment of ${stackId}.`);
  if (row.applied && (await hasStates(db, id))) return;
  const why = row.pruned ? "It is past the retention time" : "Only a state edit that was applied keeps one";
  throw new StackyardError("wrong_status", `The state from before ${id} is not on record. ${why}.`);
}

/** What `pulumi stack export` prints. It holds every resource's properties, so it is for those who may read secrets. */
export async function readExportedState(
  service: Service,
  actor: Actor,
  stackId: string,
  { showSecrets = false, version: stateVersion }: { showSecrets?: boolean; version?: number },
): Promise<string> {
  const { store, workflows } = service;
  await authorizeStack(store.db, actor, "readSecrets", stackId);
  if (stateVersion !== undefined) {
    if (showSecrets)
      throw new StackyardError(
        "invalid_request",
        "Secrets can be shown only in the current state, and not in an earlier version.",
      );
    await requireStateVersion(store.db, stackId, stateVersion);
    await auditSecretRead(service, actor, { stackId }, `version ${stateVersion} of the state`);
    return JSON.stringify(await readStateVersion(await openStateStore(store), stackId, stateVersion));
  }
  // A stack that Stackyard no longer manages may still have its state in the store.
  const isStored = !showSecrets && (await isInStore(store.db, stackId));
  if (!isStored) await getStack(store.db, stackId);
  await auditSecretRead(service, actor, { stackId }, showSecrets ? "state with its secrets" : "state");
  const stored = isStored && (await readCurrentState(await openStateStore(store), stackId));
  if (stored) return JSON.stringify(stored);
  const { pool } = await getStack(store.db, stackId);
  return receiveFromWorker(store, stackId, workflows.exportState(stackId, showSecrets, pool));
}
