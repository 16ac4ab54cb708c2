// An orphan is adopted in three moves: it is written into the state as the engine meant to record it, a targeted
// refresh has its provider read it, and the outcome is checked. Unlike `pulumi import`, that keeps its parent and its
// provider, and needs no provider schema.
import { StackyardError } from "../model/errors.js";
import type { PendingResource } from "../model/run.js";
import { getOrphan, resolveOrphan } from "../store/orphans.js";
import { updateStack } from "../store/rows.js";
import { fromJson } from "../store/tables.js";
import type { Context } from "./context.js";
import { current } from "./current.js";
import { importState } from "./engine/command.js";
import { waitOutRuns } from "./engine/follow.js";
import { openSession, type Session } from "./engine/session.js";
import { exportState, pendingCreates, resourcesOf, type Resource } from "./engine/state.js";

interface Adoption {
  session: Session;
  urn: string;
  resourceId: string;
  requestedBy: string;
  resources: Resource[];
  write(resources: Resource[]): Promise<void>;
}

async function open(context: Context, id: string): Promise<Adoption> {
  await waitOutRuns(context, (await current(context, id)).stack.id);
  const { row, stack } = await current(context, id);
  const session = await openSession(context, stack, row);
  const state = await exportState(session);
  const { urn = "", id: resourceId = "" } = session.options.adopt ?? {};
  const write = async (resources: Resource[]): Promise<void> => {
    if (pendingCreates(state).length > 0)
      throw new StackyardError("adopt_failed", "The state has pending creates that are not on record yet.");
    await updateStack(context.store.db, stack, { facts: null });
    await importState(session, id, { ...state, deployment: { ...state?.deployment, resources } });
  };
  return { session, urn, resourceId, requestedBy: row.requested_by, resources: resourcesOf(state), write };
}

/** Returns whether it wrote the resource, which is then `settleOrphan`'s to take out again. */
export async function stageOrphan(context: Context, id: string): Promise<boolean> {
  const adoption = await open(context, id);
  const { session, urn, resourceId, resources } = adoption;
  const managed = resources.find((resource) => resource.urn === urn);
  if (managed?.id === resourceId) return false;
  if (managed) {
    const advice = "If the other one exists too, it is a duplicate: delete it in its cloud, then dismiss the orphan.";
    throw new StackyardError(
      "adopt_failed",
      `The stack already manages this URN, with the ID ${managed.id}. ${advice}`,
    );
  }
  const { db, keys } = context.store;
  const orphan = await getOrphan(db, session.stack.id, urn);
  const pending =
    keys.open<PendingResource>(orphan.state, session.stack.id) ?? fromJson<PendingResource>(orphan.outline ?? "{}");
  await adoption.write([
    ...resources,
    { ...pending, id: resourceId, outputs: pending.inputs ?? {} } as unknown as Resource,
  ]);
  return true;
}

export async function settleOrphan(context: Context, id: string, wasRead: boolean): Promise<void> {
  const adoption = await open(context, id);
  const { session, urn, resourceId, resources } = adoption;
  const present = resources.some((resource) => resource.urn === urn);
  if (!wasRead) return present ? adoption.write(resources.filter((resource) => resource.urn !== urn)) : undefined;
  if (!present) throw new StackyardError("adopt_failed", `The provider finds no resource with the ID ${resourceId}.`);
  await resolveOrphan(context.store.db, { stackId: session.stack.id, urn }, "adopted", adoption.requestedBy).catch(
    (error: unknown) => {
      // Already resolved, by an earlier try of this activity.
      if (!(error instanceof StackyardError)) throw error;
    },
  );
}
