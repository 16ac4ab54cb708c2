// The checks that keep a stack and the stacks that it references in one backend, so far as a worker has to make them.
import { uniq } from "es-toolkit";
import { traitsOf } from "../../model/deployments/operations.js";
import { StackyardError } from "../../model/errors.js";
import { REFERENCE_TYPE, referencedStack } from "../../model/stacks/references.js";
import { backendIdentity } from "../../model/state/backend.js";
import { partingError } from "../../model/state/groups.js";
import { stayingIn } from "../../service/state/parting.js";
import { resourcesOf, type State } from "../../state/snapshot.js";
import { readHomes, readPendingMoves } from "../../store/moves.js";
import { referencesOf } from "../../store/references.js";
import { listMovedFrom } from "../../store/stacks.js";
import type { DeploymentRow } from "../../store/tables.js";
import { hasUpstream } from "../jobs/gone-upstreams.js";
import type { Session } from "../session/session.js";

/** A refresh reads each reference again. One to a stack that was moved away would get the outdated copy that it left. */
export async function requireNoOutdatedCopy(session: Session, row: DeploymentRow): Promise<void> {
  const { context, stack, backend, stored, options } = session;
  const { runsProgram, mainStep } = traitsOf(row.operation);
  const refreshes = runsProgram ? options.refresh !== false : mainStep === "refresh";
  const upstreams = refreshes && !stored ? await referencesOf(context.store.db, stack.id) : [];
  const moved = upstreams.length > 0 ? await listMovedFrom(context.store.db, backendIdentity(backend.url)) : [];
  const upstream = upstreams.find((id) => moved.includes(id));
  if (upstream === undefined) return;
  const sentences = [
    `${stack.id} references ${upstream}, whose state has been moved, so it would read outputs that are out of date.`,
    "Move this stack's state to the same backend. If its program no longer reads that stack, deploy it without a refresh.",
  ];
  throw new StackyardError("backend_mismatch", sentences.join(" "));
}

/**
 * The part of the guard on moves that takes the state or its backend. Stackyard knows no references of a stack that it
 * has never deployed, and cannot tell from the store whether an upstream of that kind exists.
 */
export async function requireUpstreamsMove(origin: Session, state: State, row: DeploymentRow): Promise<void> {
  const { context, stack, backend } = origin;
  const { db } = context.store;
  const { move } = row.options;
  if (!move?.extent) return;
  const from = backendIdentity(backend.url);
  const names = resourcesOf(state).flatMap(({ type, id }) => (type === REFERENCE_TYPE && id ? [id] : []));
  const left: string[] = [];
  for (const name of names) {
    const upstream = referencedStack(name, stack.project);
    if (upstream === stack.id) continue;
    // Of two stacks that were never deployed here, one has to go first, so that is left to a warning.
    const stays =
      stack.program === null
        ? (await stayingIn(db, [upstream], from, move.to)).length > 0
        : (await isUnknown(origin, upstream)) && (await hasUpstream(origin, name));
    if (stays) left.push(upstream);
  }
  // The stack's own state has these names, so whoever reads this error may see them.
  if (left.length > 0) throw partingError(stack.id, uniq(left).join(", "));
}

async function isUnknown({ context: { store } }: Session, stackId: string): Promise<boolean> {
  const isMoving = (await readPendingMoves(store.db, [stackId])).has(stackId);
  return !isMoving && !(await readHomes(store.db, [stackId])).has(stackId);
}
