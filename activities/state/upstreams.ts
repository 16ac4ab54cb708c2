// What a worker does about the stacks that a stack references: when they are in another backend, or are gone.
import { uniq } from "es-toolkit";
import { exportStack } from "../../engine/pulumi.js";
import { traitsOf } from "../../model/deployments/operations.js";
import { orRefusal, StackyardError } from "../../model/errors.js";
import { parseUrn } from "../../model/names.js";
import { REFERENCE_TYPE, referencedStack } from "../../model/stacks/references.js";
import { backendIdentity } from "../../model/state/backend.js";
import { partingError } from "../../model/state/groups.js";
import { stayingIn } from "../../service/state/parting.js";
import { resourcesOf, type State } from "../../state/snapshot.js";
import { readHomes, readPendingMoves } from "../../store/moves.js";
import { referencesOf } from "../../store/references.js";
import { readIdsOfType, readUrns } from "../../store/resources.js";
import { listMovedFrom } from "../../store/stacks.js";
import { findHead } from "../../store/state-heads.js";
import type { DeploymentRow } from "../../store/tables.js";
import type { Session } from "../session/session.js";
import { withStackShell } from "../session/shell.js";

/** The names with which the state's references read other stacks. */
export function referenceNamesIn(state: State | undefined): string[] {
  return resourcesOf(state).flatMap(({ type, id }) => (type === REFERENCE_TYPE && id ? [id] : []));
}

/** The stacks that were moved away, and have left an outdated copy in the session's backend. */
export function listMovedAway({ context, backend }: Session): Promise<string[]> {
  return listMovedFrom(context.store.db, backendIdentity(backend.url));
}

/** A refresh reads each reference again. One to a stack that was moved away would get the outdated copy that it left. */
export async function requireNoOutdatedCopy(session: Session, row: DeploymentRow): Promise<void> {
  const { context, stack, stored, options } = session;
  const { runsProgram, mainStep } = traitsOf(row.operation);
  const refreshes = runsProgram ? options.refresh !== false : mainStep === "refresh";
  const upstreams = refreshes && !stored ? await referencesOf(context.store.db, stack.id) : [];
  const moved = upstreams.length > 0 ? await listMovedAway(session) : [];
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
  const left: string[] = [];
  for (const name of referenceNamesIn(state)) {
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

/** Whether the session's backend has the stack that a reference names, and lets this worker read it. */
async function hasUpstream(session: Session, name: string): Promise<boolean> {
  const { context, stack, stored } = session;
  if (stored) return (await findHead(context.store.db, referencedStack(name, stack.project))) !== undefined;
  return !((await orRefusal(withStackShell(session, (shell) => exportStack(shell, name)))) instanceof StackyardError);
}

/** The upstreams that a refresh could not read, or would read an outdated copy of. */
export async function findGoneUpstreams(session: Session): Promise<string[]> {
  const { context, stack } = session;
  const names = uniq(await readIdsOfType(context.store.db, stack.id, REFERENCE_TYPE));
  const movedAway = names.length > 0 ? await listMovedAway(session) : [];
  const gone: string[] = [];
  for (const name of names) {
    const upstream = referencedStack(name, stack.project);
    if (movedAway.includes(upstream) || !(await hasUpstream(session, name))) gone.push(upstream);
  }
  return gone;
}

/**
 * Targets that cover the stack's resources, except its references. There is a pattern for each type, since a command
 * line has no room for every URN, and older CLIs have no `--exclude`.
 */
export async function targetsBesideReferences({ context, stack }: Session): Promise<string[]> {
  const urns = await readUrns(context.store.db, stack.id);
  const others = urns.filter((urn) => parseUrn(urn).type !== REFERENCE_TYPE);
  return uniq(others.map((urn) => `${urn.split("::", 3).join("::")}::**`));
}
