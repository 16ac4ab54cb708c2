// A rollout with `onFailure: rollback` undoes itself, on behalf of the same actor, so every guard still holds.
import { orRefusal } from "../../model/errors.js";
import { hasProvedBad } from "../../model/rollouts/rules.js";
import { findMembers, findWaitingDeployments, hasMember, updateMembers } from "../../store/members.js";
import { updateRollout } from "../../store/rollouts.js";
import type { Db, RolloutRow } from "../../store/tables.js";
import { audit } from "../audit/record.js";
import { requestStop } from "../deployments/cancel.js";
import { actorOfRollout } from "../identity/actors.js";
import { currentRightsOf } from "../identity/rights.js";
import { collectResults } from "../rollouts/members.js";
import { changeRolloutStatus } from "../rollouts/status.js";
import type { Service } from "../service.js";
import { transactOnDeployment, transactOnRollout, type Transaction } from "../transaction.js";
import { rollBackRollout } from "./rollout.js";

/**
 * For a rollout whose `rollback_due` is set. While members run it stays set, and the end of each brings the workflow
 * here again. A person who resumes, retries or cancels the rollout meanwhile clears it.
 */
export async function rollBackOnFailure(service: Service, rollout: RolloutRow): Promise<void> {
  if (await isBad(service.store.db, rollout)) await cancelWaitingMembers(service, rollout);
  const refusal = await orRefusal(ifDue(service, rollout.id, decide));
  if (!refusal) return;
  await ifDue(service, rollout.id, ({ db }, latest) => {
    const reason = withSentence(latest.reason, `It could not roll itself back. ${refusal.message}`);
    return changeRolloutStatus(db, latest, latest.status, { reason, rollback_due: 0 });
  });
}

async function isBad(db: Db, { id, plan, open_wave: wave }: RolloutRow): Promise<boolean> {
  const failed = await findMembers(db, id, { status: "failed", forgiven: 0 });
  const anySucceeded = await hasMember(db, id, { wave, status: "succeeded" });
  return hasProvedBad(plan, { codes: failed.map((member) => member.error_code), anySucceeded });
}

/** A deployment that is queued or awaits approval would still ship the bad change. One that is at work may finish. */
async function cancelWaitingMembers(service: Service, { id, plan }: RolloutRow): Promise<void> {
  for (const waiting of await findWaitingDeployments(service.store.db, id, plan.maxParallel)) {
    await transactOnDeployment(service, waiting.id, async (tx, row, stack) => {
      if (row.status !== waiting.status) return;
      await requestStop(tx, row, stack, "cancel");
      if (waiting.status !== "queued") tx.afterCommit((workflows) => workflows.signalDeployment(row.id, "cancel"));
    });
  }
}

function ifDue(
  service: Service,
  id: string,
  work: (tx: Transaction, rollout: RolloutRow) => Promise<void>,
): Promise<void> {
  return transactOnRollout(service, id, async (tx, rollout) => {
    if (!rollout.rollback_due) return;
    await collectResults(tx.db, rollout);
    if (!(await hasMember(tx.db, id, { status: "running" }))) await work(tx, rollout);
  });
}

async function decide(tx: Transaction, rollout: RolloutRow): Promise<void> {
  const { db } = tx;
  if (!(await isBad(db, rollout))) return updateRollout(db, rollout, { rollback_due: 0 });

  const actor = await currentRightsOf(db, actorOfRollout(rollout));
  await updateMembers(db, rollout.id, { status: "pending" }, { status: "skipped" });
  const reason = withSentence(rollout.reason, "It has started its own rollback.");
  await changeRolloutStatus(db, rollout, "failed", { reason, rollback_due: 0 });
  await rollBackRollout(tx, actor, rollout);
  await audit(db, actor, { action: "rollout.rollback", target: rollout.id, via: `rollout ${rollout.id}` });
}

function withSentence(reason: string | null, sentence: string): string {
  return reason === null ? sentence : `${reason.replace(/\.$/, "")}. ${sentence}`;
}
