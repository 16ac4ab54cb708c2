// The work that acts on behalf of a person or a token, and handing it over before they are removed.
import { memoize, partition } from "es-toolkit";
import { originTraitsOf } from "../../model/deployments/origins.js";
import { StackyardError } from "../../model/errors.js";
import { ownerOf, type Actor } from "../../model/identity/actor.js";
import type { Work } from "../../model/identity/identity.js";
import { canonical } from "../../model/json.js";
import { permissionToRollOut } from "../../model/rollouts/rules.js";
import { listUnfinished, updateDeployment, withDeployment } from "../../store/deployments.js";
import { listMemberStacks } from "../../store/members.js";
import { listUnfinishedRollouts, lockRollout, updateRollout } from "../../store/rollouts.js";
import { listScheduled, lockStack, updateStack } from "../../store/stacks.js";
import type { Db } from "../../store/tables.js";
import { findToken, isServiceAccount } from "../../store/tokens.js";
import { audit } from "../audit/record.js";
import { wakeRollouts } from "../rollouts/status.js";
import type { Transaction } from "../transaction.js";
import { authorizeStacks } from "./access.js";
import { actorOfRollout, toStoredActor } from "./actors.js";

/** `id` is that of a person or a token. The work of the tokens that they have made counts too. */
export async function findWorkOf(db: Db, id: string): Promise<Work[]> {
  const isTheirs = memoize((actor: Actor) => reliesOn(db, actor, id), { getCacheKey: canonical });
  const work: Work[] = [];
  const add = async (kind: Work["kind"], target: string, stored: Actor | null, canHandOver = true): Promise<void> => {
    if (stored !== null && (await isTheirs(stored))) work.push({ kind, target, canHandOver });
  };

  for (const stack of await listScheduled(db)) {
    if (stack.drift !== null) await add("drift", stack.id, stack.drift_actor);
    if (stack.on_stale === "up") await add("stale", stack.id, stack.stale_actor);
    if (stack.expires_at !== null) await add("expiry", stack.id, stack.expiry_actor);
  }
  for (const rollout of await listUnfinishedRollouts(db)) await add("rollout", rollout.id, actorOfRollout(rollout));
  for (const { id: deployment, actor, source } of await listUnfinished(db)) {
    // A direct request is not handed over, since its original requester could then approve it.
    await add("deployment", deployment, actor, !originTraitsOf(source).direct && source !== "rollback");
  }
  return work;
}

async function reliesOn(db: Db, actor: Actor, id: string): Promise<boolean> {
  if (actor.tokenId === id || (actor.kind === "person" && ownerOf(actor).id === id)) return true;
  const row = actor.tokenId === undefined ? undefined : await findToken(db, actor.tokenId);
  return row?.maker && !isServiceAccount(row) ? reliesOn(db, row.maker, id) : false;
}

/**
 * For a person or a token that is about to be removed. Their work stops, or goes to `heir`, who needs the rights for
 * all of it.
 */
export async function endWorkOf(
  tx: Transaction,
  actor: Actor,
  id: string,
  heir: Actor | undefined,
): Promise<{ stopped: Work[]; handedOver: Work[] }> {
  const work = await findWorkOf(tx.db, id);
  await wakeRollouts(tx);
  if (!heir) return { stopped: work, handedOver: [] };
  if (await reliesOn(tx.db, heir, id)) {
    throw new StackyardError(
      "invalid_request",
      `${heir.name} cannot take over the work, since this removal ends its rights too.`,
    );
  }

  const [handedOver, stopped] = partition(work, ({ canHandOver }) => canHandOver);
  for (const one of handedOver) await handOver(tx, one, heir);
  const details = { to: heir.name, count: handedOver.length };
  await audit(tx.db, actor, { action: "work.handover", target: id, details });
  return { stopped, handedOver };
}

async function handOver(tx: Transaction, { kind, target }: Work, heir: Actor): Promise<void> {
  const { db } = tx;
  const stored = toStoredActor(heir);
  if (kind === "rollout") {
    const rollout = await lockRollout(db, target);
    const pending = await listMemberStacks(db, target, { status: "pending" });
    await authorizeStacks(tx, heir, permissionToRollOut(rollout.plan), pending);
    return updateRollout(db, rollout, { actor: stored });
  }
  // The heir's rights need no check here, since the guards check a deployment's actor at each step.
  if (kind === "deployment")
    return withDeployment(db, target, (trx, row) => updateDeployment(trx, row, { actor: stored }));
  await authorizeStacks(tx, heir, "deploy", [target]);
  return updateStack(db, await lockStack(db, target), { [`${kind}_actor`]: stored });
}
