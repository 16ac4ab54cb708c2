// A request to start a rollout, and the question what it would do.
import { refusalAt, StackyardError } from "../../model/errors.js";
import { requireSomewhere } from "../../model/identity/access.js";
import { isRetry, type ParsedRetryRequest } from "../../model/failures/retry.js";
import type { Actor } from "../../model/identity/actor.js";
import type { RolloutProposal } from "../../model/rollouts/proposal.js";
import {
  splitRolloutRequest,
  type ParsedRolloutRequest,
  type Rollout,
  type ShipRequest,
} from "../../model/rollouts/rollout.js";
import { permissionToRollOut } from "../../model/rollouts/rules.js";
import { findRollout, getRollout, lockRollout } from "../../store/rollouts.js";
import type { RolloutRow } from "../../store/tables.js";
import { hashOfValue } from "../digest.js";
import { checkRetry } from "../failures/retry.js";
import { authorizeRollout } from "../identity/access.js";
import { idForKey } from "../ids.js";
import type { Service } from "../service.js";
import { transact } from "../transaction.js";
import { resolveVersionOf } from "../versions/version-of.js";
import { checkRollout } from "./check.js";
import { proposalOf } from "./propose.js";
import { toRollout } from "./read.js";
import { checkShipping } from "./ship.js";
import { createRollout, type Keyed } from "./start.js";

type Request = ParsedRolloutRequest | ShipRequest | ParsedRetryRequest;

/** A repeat with the same key gets the rollout that the first request made. */
export async function requestRollout(
  service: Service,
  actor: Actor,
  request: Request,
  idempotencyKey?: string,
): Promise<Rollout> {
  if (idempotencyKey === undefined) return toRollout(service, await start(service, actor, request));
  const keyed = { id: idForKey("rol", actor, idempotencyKey), bodyHash: hashOfValue(request) };
  try {
    const row = (await findRepeat(service, actor, keyed)) ?? (await start(service, actor, request, keyed));
    return await toRollout(service, row);
  } catch (error) {
    // Of two requests that run at once, the store refuses the second.
    const first = await findRepeat(service, actor, keyed);
    if (!first) throw error;
    return toRollout(service, first);
  }
}

async function findRepeat({ store }: Service, actor: Actor, { id, bodyHash }: Keyed): Promise<RolloutRow | undefined> {
  const row = await findRollout(store.db, id);
  if (!row) return undefined;
  await authorizeRollout(store.db, actor, permissionToRollOut(row.plan), row);
  if (store.keys.open<string>(row.body_hash, id) === bodyHash) return row;
  throw new StackyardError("idempotency_conflict", `Another request with the same idempotency key has started ${id}.`);
}

async function start(service: Service, actor: Actor, request: Request, keyed?: Keyed): Promise<RolloutRow> {
  if ("from" in request) {
    requireSomewhere(actor, ["deploy"]);
    return transact(service, async (tx) => {
      const rollout = await checkShipping(tx, actor, await lockRollout(tx.db, request.from), request);
      return createRollout(tx, actor, { ...rollout, keyed });
    });
  }
  if (isRetry(request))
    return transact(service, async (tx) =>
      createRollout(tx, actor, { ...(await checkRetry(tx.db, actor, request)), keyed }),
    );
  const { plan, change, choice } = splitRolloutRequest(await resolveVersionOf(service, actor, request));
  const rollout = await checkRollout(service, actor, plan, change, choice);
  return transact(service, (tx) => createRollout(tx, actor, { ...rollout, keyed }));
}

export async function proposeRollout(service: Service, actor: Actor, request: Request): Promise<RolloutProposal> {
  const { store } = service;
  if ("from" in request) {
    requireSomewhere(actor, ["deploy"]);
    const rollout = await checkShipping(store, actor, await getRollout(store.db, request.from), request);
    // A dry run has fixed its stacks and versions already.
    return { ...(await proposalOf(store, actor, rollout)), confirmation: {} };
  }
  if (isRetry(request)) {
    const rollout = await checkRetry(store.db, actor, request, { isProposal: true });
    const deployments = rollout.stacks.flatMap(({ kept }) => kept?.retry_of ?? []);
    return { ...(await proposalOf(store, actor, rollout)), confirmation: { deployments } };
  }
  const { plan, change, choice } = splitRolloutRequest(await resolveVersionOf(service, actor, request));
  const rollout = await checkRollout(service, actor, plan, change, { ...choice, isProposal: true });
  if (rollout.stacks.length === 0) {
    throw refusalAt("version", "Every stack that matches is pinned to another version.");
  }
  const revisions = Object.fromEntries(rollout.stacks.map(({ id, revision }) => [id, revision]));
  const stacks = choice.stacks && Object.keys(revisions);
  const confirmation = { stacks, revisions, ifVersions: rollout.versions };
  return { ...(await proposalOf(store, actor, rollout)), confirmation };
}
