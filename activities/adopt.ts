// Adopting an orphan takes three steps: write it into the state as the engine meant to record it, have its provider
// read it in a targeted refresh, and check the outcome. Unlike `pulumi import`, this keeps the resource's parent and
// provider, and needs no provider schema.
import { isDeepStrictEqual } from "node:util";
import { StackyardError } from "../model/errors.js";
import { isObject, type JsonObject } from "../model/json.js";
import { parseUrn } from "../model/names.js";
import { runKey, type PendingResource } from "../model/runs/run.js";
import { recordAdoption, recordStaging } from "../service/orphans/adoption.js";
import { getOrphan } from "../service/orphans/requests.js";
import { forgetFacts } from "../service/state/readings.js";
import { pendingCreates, PROVIDER_PREFIX, resourcesOf, type Resource, type State } from "../state/snapshot.js";
import { findRun } from "../store/runs.js";
import type { Store } from "../store/store.js";
import type { OrphanRow } from "../store/tables.js";
import { importState } from "./jobs/pulumi-command.js";
import type { Context } from "./session/context.js";
import { openOnceIdle, type Session } from "./session/session.js";
import { findState } from "./state/read.js";

export async function writeResources(
  session: Session,
  id: string,
  state: State | undefined,
  resources: Resource[],
): Promise<void> {
  if (pendingCreates(state).length > 0) {
    throw new StackyardError(
      "adopt_failed",
      "The state has unfinished creates that have not been reported as possible orphans yet.",
    );
  }
  await forgetFacts(session.context, session.stack);
  await importState(session, id, { ...state, deployment: { ...state?.deployment, resources } });
}

export function pendingResourceOf({ keys }: Store, orphan: OrphanRow): PendingResource {
  return (
    keys.open<PendingResource>(orphan.state, orphan.stack_id) ?? {
      ...orphan.outline,
      urn: orphan.urn,
    }
  );
}

/** The resource as a finished create would have recorded it. Its inputs stand in for its outputs until a refresh. */
export function asCreated(pending: PendingResource, id: string): Resource & { id: string } {
  return { ...pending, type: parseUrn(pending.urn).type, id, outputs: pending.inputs ?? {} };
}

/** Writes the orphan into the state. Returns true if this deployment added it, and so must remove it on a failure. */
export async function stageOrphan(context: Context, id: string): Promise<boolean> {
  const session = await openOnceIdle(context, id);
  const state = await findState(session);
  const { urn = "", id: resourceId = "" } = session.options.adopt ?? {};
  const { db } = context.store;
  if (session.options.adoption === "settled") return false;
  const wasStaged = session.options.adoption === "staged";
  // The refresh runs only once, so a retry must not write back what the refresh has dropped or changed.
  if (wasStaged && (await findRun(db, runKey(id, "adopt", 0)))) return true;

  const managed = resourcesOf(state).find((resource) => resource.urn === urn);
  if (managed?.id === resourceId) return wasStaged;
  if (managed) {
    const advice = "If the other one exists too, it is a duplicate: delete it in its cloud, then dismiss the orphan.";
    throw new StackyardError(
      "adopt_failed",
      `The stack already manages this URN, with the ID ${managed.id}. ${advice}`,
    );
  }

  const orphan = await getOrphan(db, session.stack.id, urn);
  const resource = asCreated(pendingResourceOf(context.store, orphan), resourceId);
  await recordStaging(context, id);
  await writeResources(session, id, state, [...resourcesOf(state), withKnownReferences(resource, resourcesOf(state))]);
  return true;
}

/**
 * Drops or replaces references that the state cannot satisfy, since Pulumi refuses those. A state from a backup may
 * lack the orphan's parent, and a provider that was created again has a new ID. A resource that names no provider gets
 * the default one.
 */
export function withKnownReferences(resource: Resource, others: Resource[]): Resource {
  const reference = typeof resource.provider === "string" ? resource.provider : "";
  const candidates = others.filter(
    ({ urn, type }) => type.startsWith(PROVIDER_PREFIX) && reference.startsWith(`${urn}::`),
  );
  const references = candidates.map(({ urn, id }) => `${urn}::${id}`);
  const provider = references.includes(reference) ? reference : (references[0] ?? "");
  const parent = others.find(({ urn }) => urn === resource.parent)?.urn ?? "";
  return { ...resource, provider, parent };
}

/**
 * The Kubernetes provider applies each object under a random field manager, and keeps that name in the state. For an
 * adopted object it would make up a new name, and the next update would conflict with the create that was cut off. So
 * the name is copied from the live object.
 */
export async function keepFieldManagers(
  session: Session,
  id: string,
  state: State | undefined,
  isAdopted: (resource: Resource) => boolean,
): Promise<void> {
  const before = resourcesOf(state);
  const after = before.map((resource) => (isAdopted(resource) ? withFieldManager(resource) : resource));
  if (!isDeepStrictEqual(before, after)) await writeResources(session, id, state, after);
}

function withFieldManager(resource: Resource): Resource {
  const { type, outputs } = resource;
  if (!type.startsWith("kubernetes:") || !isObject(outputs) || !isObject(outputs.metadata)) return resource;
  const { managedFields } = outputs.metadata;
  const entries = Array.isArray(managedFields)
    ? managedFields.filter((entry): entry is JsonObject => isObject(entry))
    : [];
  const applied = entries.findLast(
    ({ operation, manager }) =>
      operation === "Apply" && typeof manager === "string" && manager.startsWith("pulumi-kubernetes-"),
  );
  return applied?.manager ? { ...resource, outputs: { ...outputs, __fieldManager: applied.manager } } : resource;
}

/** `wasRead` says whether the refresh succeeded. A refresh drops a resource that its provider does not find. */
export async function settleOrphan(context: Context, id: string, wasRead: boolean): Promise<void> {
  const session = await openOnceIdle(context, id);
  const state = await findState(session);
  const { urn = "", id: resourceId = "" } = session.options.adopt ?? {};
  if (session.options.adoption === "settled") return;
  const others = resourcesOf(state).filter((resource) => resource.urn !== urn);
  const isInState = others.length < resourcesOf(state).length;
  if (!wasRead) {
    if (isInState) await writeResources(session, id, state, others);
    return;
  }
  if (!isInState) throw new StackyardError("adopt_failed", `The provider finds no resource with the ID ${resourceId}.`);
  await keepFieldManagers(session, id, state, (resource) => resource.urn === urn);
  await recordAdoption(context, id);
}
