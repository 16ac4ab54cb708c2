// Moves many stacks to another backend, and keeps those that read each other together. Each stack gets a move of its
// own in its own queue, and nothing else is stored. So sending the request again finishes whatever is left.
import { partition, union } from "es-toolkit";
import { isGuardRefusal, orRefusal, StackyardError } from "../../model/errors.js";
import { refuseFor, stackFilterFor } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import type { MoveOptions } from "../../model/stacks/spec.js";
import { backendIdentity } from "../../model/state/backend.js";
import { groupsOf, partingError, type Link } from "../../model/state/groups.js";
import type { GroupMove, GroupMoveRequest, MoveOutcome } from "../../model/state/request.js";
import { readersIn, readHomes, readLinks, readPendingMoves } from "../../store/moves.js";
import { listStackIds } from "../../store/stack-lists.js";
import { lockStack } from "../../store/stacks.js";
import type { Db } from "../../store/tables.js";
import { auditAlone } from "../audit/record.js";
import { enqueue } from "../deployments/queue.js";
import { hashOfValue } from "../digest.js";
import { authorizeStack, authorizeStacks, visibleAmong } from "../identity/access.js";
import type { Service } from "../service.js";
import { transactInBatches } from "../transaction.js";
import { namesForRefusal } from "./parting.js";

/** The stacks that a request is about. */
interface Survey {
  move: MoveOptions;
  named: Set<string>;
  /** Each group's stacks that still have to move. */
  groups: string[][];
  alreadyThere: string[];
}

interface RefusedGroup {
  stackIds: string[];
  refusal: StackyardError;
}

/** A group that may not move is reported, and stops no other. If no group may move, its refusal is thrown. */
export async function moveStacks(service: Service, actor: Actor, request: GroupMoveRequest): Promise<GroupMove> {
  const { db } = service.store;
  const survey = await surveyOf(db, await namedStacks(db, actor, request), request);
  const visible = await visibleAmong(db, actor, [...survey.groups.flat(), ...survey.alreadyThere]);
  const digest = hashOfValue([survey.move.to, [...visible].sort()]);
  if (request.digest !== undefined && request.digest !== digest) {
    throw new StackyardError(
      "superseded",
      "The stacks that would move are no longer those that you were shown. Nothing was queued.",
    );
  }

  const allowed: string[][] = [];
  const refused: RefusedGroup[] = [];
  for (const group of survey.groups) {
    const refusal = await orRefusal(requireMovable(service, actor, group, survey, visible, request));
    if (refusal) refused.push({ stackIds: group.filter((id) => survey.named.has(id)), refusal });
    else allowed.push(group);
  }
  if (refused[0] && allowed.length === 0) throw refused[0].refusal;

  // Stacks that were named go first, since the move of a reader checks that an upstream unknown so far has one too.
  const stackIds = partition(allowed.flat(), (id) => survey.named.has(id)).flat();
  if (!request.dryRun) await auditRefusals(service, actor, refused);
  const accepted = request.dryRun
    ? stackIds.map((stack): MoveOutcome => ({ stack, id: null, status: "planned", error: null }))
    : await queueMoves(service, actor, stackIds, survey, request.message);
  const items = [...accepted, ...refused.flatMap(outcomesOf)];
  return { items, alreadyThere: survey.alreadyThere.filter((id) => visible.has(id)).length, digest };
}

async function namedStacks(db: Db, actor: Actor, { stacks, selector, project }: GroupMoveRequest): Promise<string[]> {
  if (stacks) {
    for (const id of stacks) await authorizeStack(db, actor, "deploy", id);
    return stacks;
  }
  const matching = await listStackIds(db, { ...stackFilterFor(actor, "deploy", project), selector });
  if (matching.length === 0) throw new StackyardError("invalid_request", "No stack matches the selector and project.");
  return matching;
}

async function surveyOf(db: Db, namedIds: string[], request: GroupMoveRequest): Promise<Survey> {
  // A backend's identity holds no credentials, so it can be stored and shown.
  const move = { to: backendIdentity(request.to), from: request.from && backendIdentity(request.from) };
  const named = new Set(namedIds);
  const links = [...(await readLinks(db)), ...(await linksToNewcomers(db, namedIds, move))];
  const ids = union(namedIds, links.flat());
  const pending = await readPendingMoves(db, ids);
  const homes = await readHomes(db, ids);

  const exists = (id: string): boolean => homes.has(id) || named.has(id);
  const isThere = (id: string): boolean => homes.get(id) === move.to && (pending.get(id)?.to ?? move.to) === move.to;
  const sharesBackend = ([reader, upstream]: Link): boolean =>
    !isThere(reader) && (homes.get(reader) ?? move.from) === (homes.get(upstream) ?? move.from);
  // `together` also follows the links that cross backends, so that any member can finish a move that stopped half-way.
  const binding = links.filter((link) => link.every(exists) && (request.together || sharesBackend(link)));

  const groups = groupsOf(namedIds, binding);
  return {
    move,
    named,
    groups: groups.map((group) => group.filter((id) => !isThere(id))).filter((group) => group.length > 0),
    alreadyThere: groups.flat().filter(isThere),
  };
}

/** A stack that comes in with `from` has readers too, though their references were not known to mean it. */
async function linksToNewcomers(db: Db, namedIds: string[], { from }: MoveOptions): Promise<Link[]> {
  const links: Link[] = [];
  if (from === undefined) return links;
  for (const id of namedIds) {
    for (const reader of await readersIn(db, id, from)) links.push([reader, id]);
  }
  return links;
}

/** Nothing of a group is queued unless the actor may move all of it. */
async function requireMovable(
  { store }: Service,
  actor: Actor,
  group: string[],
  { named }: Survey,
  visible: Set<string>,
  { together }: GroupMoveRequest,
): Promise<void> {
  const [[first], others] = partition(group, (id) => named.has(id));
  if (!together && first !== undefined && others.length > 0) {
    throw partingError(first, await namesForRefusal(store.db, actor, others));
  }
  if (others.some((id) => !visible.has(id))) refuseFor(actor, "may not move every stack that has to move together");
  await authorizeStacks(store, actor, "deploy", group);
}

function outcomesOf({ stackIds, refusal }: RefusedGroup): MoveOutcome[] {
  return stackIds.map((stack) => ({ stack, id: null, status: "refused", error: refusal.message }));
}

async function auditRefusals(service: Service, actor: Actor, refused: RefusedGroup[]): Promise<void> {
  for (const { stackIds, refusal } of refused) {
    if (!isGuardRefusal(refusal.code)) continue;
    await auditAlone(service, actor, { action: "deployment.request", stackId: stackIds[0], refusal });
  }
}

/**
 * A stack whose move is under way keeps that one. So a repeat adds nothing to a queue, and a full queue need not refuse
 * the move, which would leave its stack behind.
 */
async function queueMoves(
  service: Service,
  actor: Actor,
  stackIds: string[],
  { move: { to, from }, named }: Survey,
  message: string | undefined,
): Promise<MoveOutcome[]> {
  const outcomes: MoveOutcome[] = [];
  await transactInBatches(service, stackIds, async (tx, batch) => {
    // Rows are locked in one order, so that two requests for the same group cannot wait for each other.
    for (const id of batch.toSorted()) {
      const stack = await lockStack(tx.db, id);
      const pending = (await readPendingMoves(tx.db, [id])).get(id);
      const move = { to, from: named.has(id) ? from : undefined, extent: "group" } as const;
      const deployment = { actor, operation: "move-state", origin: "api", message, options: { move } } as const;
      const row = pending?.to === to ? pending : await enqueue(tx, stack, deployment);
      outcomes.push({ stack: id, id: row.id, status: row.status, error: null });
    }
  });
  return outcomes;
}
