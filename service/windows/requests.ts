// What users ask about freezes and windows, and letting work pass them.
import { sortBy } from "es-toolkit";
import type { Deployment, Override, Page } from "../../model/deployments/deployment.js";
import { refusalAt, StackyardError } from "../../model/errors.js";
import { authorize, stackFilterFor } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import { canonical } from "../../model/json.js";
import { limits } from "../../model/limits.js";
import type { Rollout } from "../../model/rollouts/rollout.js";
import { isOver } from "../../model/rollouts/rules.js";
import { waitAt, type Freeze, type FreezeRequest, type WindowUse } from "../../model/windows/windows.js";
import { lockPurpose } from "../../store/connect.js";
import { updateDeployment } from "../../store/deployments.js";
import { deleteFreeze, insertFreeze, listFreezes } from "../../store/freezes.js";
import { findMembers, listMemberStacks, updateMembers } from "../../store/members.js";
import { updateRollout } from "../../store/rollouts.js";
import { listStacksWithWindows } from "../../store/stacks.js";
import { toTime, type DeploymentRow } from "../../store/tables.js";
import { audit, auditDeployment } from "../audit/record.js";
import { appendEvents, notice } from "../deployments/events.js";
import { rememberedSpec, wakeIfReady } from "../deployments/queue.js";
import { findAwaitedUpstream } from "../deployments/upstreams.js";
import { toDeployment } from "../deployments/views.js";
import { authorizeDeployment, authorizeRollout, authorizeStacks } from "../identity/access.js";
import { idForKey, newId } from "../ids.js";
import { toRollout } from "../rollouts/read.js";
import { wakeRollouts } from "../rollouts/status.js";
import type { Service } from "../service.js";
import { transact, transactOnDeployment, transactOnRollout, type Transaction } from "../transaction.js";
import { obeysWindows, overrideBy } from "./waits.js";

export function createFreeze(
  service: Service,
  actor: Actor,
  request: FreezeRequest,
  idempotencyKey?: string,
): Promise<Freeze> {
  authorize(actor, "manageAll");
  const now = Date.now();
  const from = request.from === undefined ? now : Date.parse(request.from);
  const until = Date.parse(request.until);
  if (until <= Math.max(from, now)) throw refusalAt("until", "A freeze must end in the future, and after it starts.");
  const freeze = {
    id: idempotencyKey === undefined ? newId("frz") : idForKey("frz", actor, idempotencyKey),
    reason: request.reason,
    from: toTime(from),
    until: toTime(until),
    createdBy: actor.name,
  };
  return transact(service, async ({ db }) => {
    await lockPurpose(db, "freezes");
    const others = await listFreezes(db, now);
    const first = others.find(({ id }) => id === freeze.id);
    if (first?.reason === freeze.reason && first.until === freeze.until) return first;
    if (first) throw new StackyardError("idempotency_conflict", "This idempotency key has made another freeze.");
    if (others.length >= limits.freezes) {
      throw new StackyardError(
        "invalid_request",
        `There are already ${limits.freezes} freezes, which is the limit. Lift one first.`,
      );
    }
    await insertFreeze(db, freeze);
    await audit(db, actor, { action: "freeze.create", target: freeze.id, details: freeze });
    return freeze;
  });
}

export async function findFreezes({ store }: Service, actor: Actor): Promise<Page<Freeze>> {
  authorize(actor, "browse");
  return { items: await listFreezes(store.db, Date.now()), next: null };
}

/** The stacks that were waiting are woken by the next sweep. */
export function liftFreeze(service: Service, actor: Actor, id: string): Promise<Freeze> {
  authorize(actor, "liftFreeze");
  return transact(service, async (tx) => {
    const freeze = (await listFreezes(tx.db, Date.now())).find((found) => found.id === id);
    if (!freeze) throw new StackyardError("not_found", `There is no freeze ${id}, or it has ended.`);
    await deleteFreeze(tx.db, id);
    await audit(tx.db, actor, { action: "freeze.lift", target: id, details: freeze });
    await wakeRollouts(tx);
    return freeze;
  });
}

export function overrideDeployment(service: Service, actor: Actor, id: string, reason: string): Promise<Deployment> {
  return transactOnDeployment(service, id, async (tx, row, stack) => {
    await authorizeDeployment(tx.db, actor, "override", row, rememberedSpec(tx, stack).profiles);
    const isQueued = row.status === "queued";
    const awaitsUpstream = isQueued && (await findAwaitedUpstream(tx.db, row)) !== undefined;
    if (!isQueued || !(row.waits || awaitsUpstream)) {
      throw new StackyardError("wrong_status", `${id} is not waiting for a window, a freeze or another stack.`);
    }
    await applyOverride(tx, row, { ...overrideBy(actor, reason), passesUpstreams: awaitsUpstream || undefined });
    await auditDeployment(tx.db, actor, row, { action: "deployment.override", details: { reason } });
    return toDeployment(service, row);
  });
}

/** Lets the rest of the rollout ignore windows and freezes. */
export async function overrideRollout(service: Service, actor: Actor, id: string, reason: string): Promise<Rollout> {
  const { db } = service.store;
  const override = overrideBy(actor, reason);
  const rollout = await transactOnRollout(service, id, async (tx, row) => {
    await authorizeRollout(tx.db, actor, "override", row);
    if (isOver(row.status) || !obeysWindows(row)) {
      throw new StackyardError(
        "wrong_status",
        `${id} has ended, or is of a kind that windows and freezes do not hold back.`,
      );
    }
    await authorizeStacks(tx, actor, "override", await listMemberStacks(tx.db, id, {}));
    await updateRollout(tx.db, row, { override });
    await audit(tx.db, actor, { action: "rollout.override", target: id, details: { reason } });
    await updateMembers(tx.db, id, { status: "pending" }, { not_before: null });
    tx.afterCommit((workflows) => workflows.wakeRollout(id));
    return row;
  });
  for (const { deployment_id } of await findMembers(db, id, { status: "running" })) {
    if (!deployment_id) continue;
    await transactOnDeployment(service, deployment_id, async (tx, row) => {
      if (row.status === "queued" && row.waits) await applyOverride(tx, row, override);
    });
  }
  return toRollout(service, rollout);
}

async function applyOverride(tx: Transaction, row: DeploymentRow, override: Override): Promise<void> {
  const { by, reason } = override;
  await updateDeployment(tx.db, row, { waits: 0, override });
  await appendEvents(tx.db, row, [notice(`${by} lets it pass windows and freezes: ${reason}`)]);
  await wakeIfReady(tx, row.stack_id);
}

/** Each window that some stack has, the most used first. */
export async function findWindows({ store }: Service, actor: Actor): Promise<Page<WindowUse>> {
  const now = Date.now();
  const uses = new Map<string, WindowUse>();
  const { reach } = stackFilterFor(actor, "read");
  for (const { id, maintenance_window: window } of await listStacksWithWindows(store.db, reach)) {
    if (!window) continue;
    const use = uses.get(canonical(window)) ?? { window, opensAt: waitAt(now, window, [])?.until ?? null, stacks: [] };
    use.stacks.push(id);
    uses.set(canonical(window), use);
  }
  return { items: sortBy([...uses.values()], [({ stacks }) => -stacks.length]), next: null };
}
