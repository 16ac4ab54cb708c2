// Makes the fleet match a list of tenants: one rollout for the ups, and with `prune` another for the destroys.
import { chunk, groupBy, mapValues, sortBy, uniq } from "es-toolkit";
import { createHash } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import type { z } from "zod";
import { placeFor, type StackPermission } from "../../model/access.js";
import type { Actor } from "../../model/actor.js";
import { StackyardError } from "../../model/errors.js";
import { applyRequestSchema, type ApplyResult, type TenantPlan } from "../../model/fleet.js";
import { canonical } from "../../model/json.js";
import { parseStackId } from "../../model/names.js";
import { isOver, permissionToRollOut } from "../../model/rollout-rules.js";
import { parseSelector } from "../../model/selector.js";
import { lockPurpose } from "../../store/connect.js";
import { findOpenMembers } from "../../store/members.js";
import { ROWS_PER_STATEMENT } from "../../store/queries.js";
import { lockRollout } from "../../store/rollouts.js";
import { findStack, listDeployedStacks, lockStack, updateStack } from "../../store/stacks.js";
import type { RolloutRow } from "../../store/tables.js";
import { authorizeRollout } from "../access.js";
import { audit } from "../audit/record.js";
import { toRollout } from "../rollouts/read.js";
import { authorizeStacks } from "../rollouts/rights.js";
import { createRollout, type NewRollout } from "../rollouts/start.js";
import { skipTheRest } from "../rollouts/steer.js";
import type { Service } from "../service.js";
import { changeLabels } from "../stacks/labels.js";
import { transact, type Transaction } from "../transaction.js";
import { planTenants, type PlannedTenant } from "./plan.js";

type Request = z.infer<typeof applyRequestSchema>;

/** A transaction that held thousands of stacks would keep running deployments from the store. */
const STACKS_AT_ONCE: number = 100;

export async function applyTenants(service: Service, actor: Actor, request: Request): Promise<ApplyResult> {
  const { stacks, prune, dryRun, digest: expected, selector, project, ...pace } = request;
  const permission = permissionToRollOut(request);
  const tenants = await planTenants(service, actor, permission, stacks);
  const notListed = await findNotListed(service, actor, request);
  const destroys = prune ? notListed : [];
  await requireDestroyable(service, actor, permission, destroys);

  const plan: TenantPlan[] = [
    ...tenants.flatMap(({ shown }) => shown ?? []),
    ...destroys.map((stack) => ({ stack, action: "destroy" as const, differences: [] })),
  ];
  const digest = createHash("sha256").update(canonical(plan)).digest("hex").slice(0, 16);
  const result = { plan, unchanged: tenants.filter(({ shown }) => !shown).length, notListed, digest };
  if (dryRun) return { ...result, rollouts: [] };
  if (expected !== undefined && expected !== digest) {
    throw new StackyardError("wrong_status", "The fleet has changed since the plan was shown. Read the plan again.");
  }

  const ups = tenants.flatMap(({ id, change }) => (change ? [{ id, change }] : []));
  const rollouts: NewRollout[] = [
    { plan: { ...pace, operation: "up", dryRun }, change: {}, versions: {}, stacks: ups },
    {
      plan: { ...pace, operation: "destroy", dryRun },
      change: {},
      versions: {},
      stacks: destroys.map((id) => ({ id, change: {} })),
    },
  ];
  const started = await transact(service, async (tx) => {
    await lockPurpose(tx.db, "lists");
    await makeWay(tx, actor, [...stacks.map(({ stack }) => stack), ...destroys], plan);
    const rows: RolloutRow[] = [];
    for (const rollout of rollouts) if (rollout.stacks.length > 0) rows.push(await createRollout(tx, actor, rollout));
    const counts = mapValues(
      groupBy(plan, ({ action }) => action),
      (group) => group.length,
    );
    await audit(tx.db, actor, {
      action: "fleet.apply",
      details: { digest, ...counts, rollouts: rows.map(({ id }) => id) },
    });
    return rows;
  });
  await recordListing(service, actor, tenants);
  return { ...result, rollouts: await Promise.all(started.map((row) => toRollout(service.store.db, row))) };
}

/** A stack that no list has ever had was made in some other way, and is never pruned. */
async function findNotListed(
  { store }: Service,
  actor: Actor,
  { stacks, selector, project, dryRun }: Request,
): Promise<string[]> {
  const listed = new Set(stacks.map(({ stack }) => stack));
  const projects = project === undefined ? uniq([...listed].map((id) => parseStackId(id).project)) : [project];
  const { reach } = placeFor(actor, permissionToRollOut({ dryRun }), project);
  const labels = selector === undefined ? [] : parseSelector(selector);
  const known = await listDeployedStacks(store.db, { reach, projects, labels, fromList: true });
  return known.map(({ id }) => id).filter((id) => !listed.has(id));
}

async function requireDestroyable(
  { store }: Service,
  actor: Actor,
  permission: StackPermission,
  ids: string[],
): Promise<void> {
  await authorizeStacks(store, actor, permission, ids);
  const protectedIds: string[] = [];
  for (const id of ids) if ((await findStack(store.db, id))?.protected) protectedIds.push(id);
  if (protectedIds.length === 0) return;
  const message = `These stacks are protected, and are not in the list: ${protectedIds.join(", ")}. Nothing was done.`;
  throw new StackyardError("stack_protected", message);
}

/** An earlier list's rollout that has halted is cancelled, since this list replaces it. One that goes on must end first. */
async function makeWay(tx: Transaction, actor: Actor, stackIds: string[], plan: TenantPlan[]): Promise<void> {
  const earlier = new Set<string>();
  for (const some of chunk(stackIds, ROWS_PER_STATEMENT)) {
    for (const member of await findOpenMembers(tx.db, some)) if (member.change !== null) earlier.add(member.rollout_id);
  }
  for (const id of earlier) {
    const rollout = await lockRollout(tx.db, id);
    if (rollout.status === "halted") {
      await authorizeRollout(tx.db, actor, "manage", rollout);
      await skipTheRest(tx, actor, rollout, `${actor.name} applied a newer list`);
    } else if (!isOver(rollout.status) && plan.length > 0) {
      throw new StackyardError(
        "wrong_status",
        `The rollout ${id} of an earlier list is ${rollout.status}. Let it end, or cancel it.`,
      );
    }
  }
}

/** Notes which keys the list has given each stack, and sets the labels of those that need no deployment. */
async function recordListing(service: Service, actor: Actor, tenants: PlannedTenant[]): Promise<void> {
  const toWrite = tenants.filter(({ keys, shown }) => keys || shown?.action === "label");
  for (const some of chunk(sortBy(toWrite, ["id"]), STACKS_AT_ONCE)) {
    await transact(service, async ({ db }) => {
      for (const { id, keys, labels, change } of some) {
        const stack = await lockStack(db, id);
        if (keys) await updateStack(db, stack, { listed_keys: JSON.stringify(keys) });
        if (!change) await changeLabels(db, service.settings, actor, stack, labels);
      }
    });
    await setImmediate();
  }
}
