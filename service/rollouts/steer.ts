// What a person can make a rollout do.
import { StackyardError } from "../../model/errors.js";
import { refuseFor } from "../../model/identity/access.js";
import { nameWithOwner, type Actor } from "../../model/identity/actor.js";
import type { Rollout, RolloutAction, Steering } from "../../model/rollouts/rollout.js";
import { permissionFor, requireActionFits } from "../../model/rollouts/rules.js";
import { findMembers, listMemberStacks, updateMembers } from "../../store/members.js";
import { findRolloutsBy } from "../../store/rollouts.js";
import { listStackIds } from "../../store/stack-lists.js";
import { toTime, type RolloutRow } from "../../store/tables.js";
import { audit } from "../audit/record.js";
import { cancelDeployment } from "../deployments/cancel.js";
import { authorizeRollout, authorizeStacks } from "../identity/access.js";
import { actorOfRollout, toStoredActor } from "../identity/actors.js";
import { approverIdOf } from "../identity/rights.js";
import { rollBackRollout } from "../rollbacks/rollout.js";
import type { Service } from "../service.js";
import { transactOnRollout, type Transaction } from "../transaction.js";
import { BLOCKED } from "./members.js";
import { toRollout } from "./read.js";
import { changeRolloutStatus, cancelRollout } from "./status.js";
import { demandPassSince, resumeWatch } from "./watch.js";

/** An action returns a rollout only if it has started a new one. */
type Action = (tx: Transaction, actor: Actor, rollout: RolloutRow, shown: Steering) => Promise<RolloutRow | void>;

const actions: Record<RolloutAction, Action> = { pause, resume, approve, cancel, retry, rollback: rollBackRollout };

/** Returns the rollout, or for a rollback the new one that undoes it. */
export async function steerRollout(
  service: Service,
  actor: Actor,
  id: string,
  action: RolloutAction,
  shown: Steering = {},
): Promise<Rollout> {
  const result = await transactOnRollout(service, id, async (tx, rollout) => {
    await authorizeRollout(tx.db, actor, permissionFor(action), rollout);
    requireActionFits(action, rollout.status);
    tx.afterCommit((workflows) => workflows.wakeRollout(id));
    const started = await actions[action](tx, actor, rollout, shown);
    // Cancel and approve write their own audit entries, with more details.
    if (action !== "cancel" && action !== "approve")
      await audit(tx.db, actor, { action: `rollout.${action}`, target: id });
    return started ?? rollout;
  });
  if (action === "cancel") await cancelRunningMembers(service, actor, id);
  return toRollout(service, result);
}

/** Each cancel has its own transaction, so that a large rollout does not lock hundreds of stacks at once. */
async function cancelRunningMembers(service: Service, actor: Actor, id: string): Promise<void> {
  for (const { deployment_id } of await findMembers(service.store.db, id, { status: "running" })) {
    if (deployment_id) await cancelDeployment(service, actor, deployment_id, false);
  }
}

function pause({ db }: Transaction, _actor: Actor, rollout: RolloutRow): Promise<void> {
  return changeRolloutStatus(db, rollout, "paused");
}

const pendingAgain = { status: "pending", forgiven: 0, error: null, error_code: null } as const;

async function resume(tx: Transaction, actor: Actor, rollout: RolloutRow): Promise<void> {
  // An inconclusive check is never accepted as a pass, so its stack is deployed and checked again.
  await updateMembers(tx.db, rollout.id, { status: "failed", error_code: "check_inconclusive" }, pendingAgain);
  // Resuming after a halt accepts the failures so far, so they no longer count toward `maxFailures`.
  if (rollout.status === "halted") await updateMembers(tx.db, rollout.id, { status: "failed" }, { forgiven: 1 });
  await continueAs(tx, actor, rollout);
}

async function retry(tx: Transaction, actor: Actor, rollout: RolloutRow): Promise<void> {
  const [undoing] = await findRolloutsBy(tx.db, "rollback_of", rollout.id);
  if (undoing)
    throw new StackyardError("superseded", `The rollout has been rolled back, by ${undoing.id}. Start a new one.`);
  await updateMembers(tx.db, rollout.id, { status: "failed" }, pendingAgain);
  await updateMembers(tx.db, rollout.id, { error_code: BLOCKED }, pendingAgain);
  await continueAs(tx, actor, rollout);
}

/** Whoever restarts a rollout needs the rights for its remaining stacks, and it continues on their behalf. */
async function continueAs(tx: Transaction, actor: Actor, rollout: RolloutRow): Promise<void> {
  await authorizeStacks(tx, actor, "deploy", await listMemberStacks(tx.db, rollout.id, { status: "pending" }));
  await changeRolloutStatus(tx.db, rollout, "running", { actor: toStoredActor(actor) });
  await resumeWatch(tx.db, rollout);
}

async function approve(tx: Transaction, actor: Actor, rollout: RolloutRow, shown: Steering): Promise<void> {
  // A wave whose members were all skipped is passed over.
  const [next] = await findMembers(tx.db, rollout.id, { status: "pending" }, 1);
  const wave = next?.wave ?? rollout.open_wave + 1;
  if (shown.wave !== undefined && shown.wave !== wave + 1) {
    throw new StackyardError("superseded", `It is wave ${wave + 1} that waits for approval, not wave ${shown.wave}.`);
  }
  const stackIds = await listMemberStacks(tx.db, rollout.id, { status: "pending", wave });
  await authorizeStacks(tx, actor, "approve", stackIds);
  await requireSeparateApprover(tx, actor, rollout, stackIds);
  await audit(tx.db, actor, { action: "rollout.approve", target: rollout.id, details: { wave: wave + 1 } });

  const approvals = rollout.approvals;
  approvals.push({ wave: wave + 1, by: nameWithOwner(actor), at: toTime(Date.now()) });
  await changeRolloutStatus(tx.db, rollout, "running", {
    approved_wave: rollout.open_wave + 1,
    approvals,
    reason: `approved by ${actor.name}`,
  });
  await demandPassSince(tx.db, rollout, Date.now());
}

async function requireSeparateApprover(
  { db }: Transaction,
  actor: Actor,
  rollout: RolloutRow,
  stackIds: string[],
): Promise<void> {
  const requesters = [rollout.caller, actorOfRollout(rollout)];
  const barred = await Promise.all(requesters.map((requester) => approverIdOf(db, requester)));
  if (!barred.includes(await approverIdOf(db, actor))) return;
  const demanding = new Set(await listStackIds(db, { separateApprover: true }));
  const id = stackIds.find((stackId) => demanding.has(stackId));
  if (id) refuseFor(actor, `asked for this rollout, and ${id} demands another approver`);
}

function cancel(tx: Transaction, actor: Actor, rollout: RolloutRow): Promise<void> {
  return cancelRollout(tx, actor, rollout, `cancelled by ${actor.name}`);
}
