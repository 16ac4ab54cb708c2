import { hash } from "node:crypto";
import {
  hasEnoughApprovers,
  requireNothingDestructive,
  reviewChanges,
  type ApprovalFacts,
} from "../../model/deployments/approval.js";
import type { Approval, Deployment } from "../../model/deployments/deployment.js";
import { describeDiff } from "../../model/deployments/diff.js";
import type { Review } from "../../model/deployments/plan.js";
import type { Verdict } from "../../model/deployments/request.js";
import { isFinal } from "../../model/deployments/status.js";
import { cancelledError, StackyardError } from "../../model/errors.js";
import { refuseFor } from "../../model/identity/access.js";
import { nameWithOwner, ownerOf, type Actor } from "../../model/identity/actor.js";
import { updateDeployment } from "../../store/deployments.js";
import { toTime, type Db, type DeploymentRow } from "../../store/tables.js";
import { auditDeployment } from "../audit/record.js";
import { authorizeDeployment } from "../identity/access.js";
import { approverIdOf } from "../identity/rights.js";
import { checkPolicies } from "../policies/enforce.js";
import type { Service } from "../service.js";
import { transactOnDeployment } from "../transaction.js";
import { notifyOfDeployment } from "../webhooks/notifications.js";
import { appendEvents, notice } from "./events.js";
import { approvalFactsOf, checkDeployment, requireNoDenial } from "./guards.js";
import { changeStatus } from "./status.js";
import { toDeployment } from "./views.js";

export interface Decision extends Verdict {
  decision: "approved" | "rejected";
}

/**
 * Decides whether the changes of a deployment's last preview may be applied, and asks for approval if they need it. It
 * throws if they may never be applied. With `refuseDeletes`, it throws for any delete or replace.
 */
export async function reviewDeployment(service: Service, id: string, refuseDeletes: boolean): Promise<Review> {
  const isPolicyChecked = await checkPolicies(service, id);
  return transactOnDeployment(service, id, async ({ db }, row, stack): Promise<Review> => {
    if (row.stop || isFinal(row.status)) throw cancelledError();
    // Some policy has not seen these changes. The answer `approved` makes the workflow preview them again.
    if (!isPolicyChecked) return { status: "approved" };
    requireNoDenial(row);
    const facts = await approvalFactsOf(db, row, stack);
    const diff = facts.diff ?? [];
    if (refuseDeletes) requireNothingDestructive(diff);

    const preview = row.steps.find((step) => step.name === "preview");
    const digest = hash("sha256", describeDiff(diff)).slice(0, 16);
    const review = reviewChanges(facts, preview, digest, Date.now());
    if (review.status === "waiting") return review;
    await checkDeployment(db, row, stack);
    if (review.status !== "ask") return review;

    const expiresInMs = Math.round(service.settings.approval.expirySeconds * 1000);
    await askApproval(db, row, {
      digest,
      round: (facts.approval?.round ?? 0) + 1,
      previews: preview?.attempts ?? 0,
      expiresAt: toTime(Date.now() + expiresInMs),
      decision: null,
      decidedBy: null,
      decidedAt: null,
      comment: null,
      needed: facts.approvers,
      approvedBy: [],
    });
    return { status: "waiting", expiresInMs };
  });
}

async function askApproval(trx: Db, row: DeploymentRow, approval: Approval): Promise<void> {
  const again = "the changes or the stack's approvers differ from those approved, so it needs approval again";
  await changeStatus(trx, row, "awaiting_approval", {
    changes: { approval },
    events: [notice(approval.round > 1 ? again : "waiting for approval")],
  });
  await notifyOfDeployment(trx, "approval.requested", row, { approval });
}

/**
 * One rejection decides, and so does the last approval that the stack needs. The deployment is then `running` again at
 * once, and its workflow reads the decision.
 */
export function decideApproval(service: Service, actor: Actor, id: string, verdict: Decision): Promise<Deployment> {
  const { decision, comment = null } = verdict;
  const permission = decision === "approved" ? "approve" : "reject";
  return transactOnDeployment(service, id, async (tx, row, stack) => {
    await authorizeDeployment(tx.db, actor, permission, row, row.profiles ?? []);
    let approval = requireAwaitingDecision(row);
    if (verdict.digest !== undefined && verdict.digest !== approval.digest) {
      const message = "The changes that wait for approval are no longer those that you saw. Review them again.";
      throw new StackyardError("wrong_status", message);
    }

    const facts = await approvalFactsOf(tx.db, row, stack);
    if (decision === "approved") {
      const owner = { id: await approverIdOf(tx.db, actor), name: ownerOf(actor).name };
      approval = withApprover(facts.approval ?? approval, facts, { ...actor, owner }, comment);
    }
    const details = { digest: approval.digest, comment };
    await auditDeployment(tx.db, actor, row, { action: `deployment.${permission}`, details });
    if (decision === "approved" && !hasEnoughApprovers(facts, approval)) {
      await updateDeployment(tx.db, row, { approval });
      await appendEvents(tx.db, row, [
        notice(`approved by ${nameWithOwner(actor)}; it takes ${approval.needed} approvers`),
      ]);
      return toDeployment(service, row);
    }

    approval = { ...approval, decision, decidedBy: nameWithOwner(actor), decidedAt: toTime(Date.now()), comment };
    await changeStatus(tx.db, row, "running", {
      changes: { approval },
      events: [notice(`${decision} by ${nameWithOwner(actor)}`)],
    });
    await notifyOfDeployment(tx.db, "approval.decided", row, { approval });
    tx.afterCommit((workflows) => workflows.signalDeployment(id, "wake"));
    return toDeployment(service, row);
  });
}

function withApprover(asked: Approval, facts: ApprovalFacts, actor: Actor, comment: string | null): Approval {
  const owner = ownerOf(actor);
  if (facts.barred.includes(owner.id))
    refuseFor(actor, "asked for this, and the stack requires somebody else to approve it");
  const wantsOthers = facts.barred.length > 0 || facts.approvers > 1;
  if (actor.kind === "system" && wantsOthers)
    refuseFor(actor, "could be anyone, and the stack needs to know who its approvers are");

  const approval = { ...asked, needed: facts.approvers };
  if (!asked.approvedBy.some(({ ownerId }) => ownerId === owner.id)) {
    const { name, kind, tokenId } = actor;
    const approver = { name, kind, tokenId, owner: owner.name, ownerId: owner.id, at: toTime(Date.now()), comment };
    return { ...approval, approvedBy: [...asked.approvedBy, approver] };
  }
  // The stack's number of approvers may have been lowered since this owner approved.
  if (hasEnoughApprovers(facts, approval)) return approval;
  const message = `${owner.name} has approved this already. It takes ${facts.approvers} different approvers.`;
  throw new StackyardError("wrong_status", message);
}

function requireAwaitingDecision(row: DeploymentRow): Approval {
  const asked = row.approval;
  const refusal = (why: string): StackyardError =>
    new StackyardError("wrong_status", `The deployment ${row.id} ${why}`);
  const ending = isFinal(row.status) || row.stop !== null;
  if (!asked && !ending) {
    throw refusal(`does not wait for approval yet: it is ${row.status}. If it needs one, it asks after its preview.`);
  }
  if (!asked) throw refusal("never waited for approval.");
  if (ending || row.status !== "awaiting_approval" || Date.parse(asked.expiresAt) <= Date.now()) {
    throw refusal("no longer waits for approval.");
  }
  return asked;
}
