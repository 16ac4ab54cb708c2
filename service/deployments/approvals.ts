import { createHash } from "node:crypto";
import { authorize, type Actor } from "../../model/access.js";
import { requireNothingDestructive, reviewChanges } from "../../model/approval.js";
import type { Approval, Deployment, ResourceDiff } from "../../model/deployment.js";
import { describeDiff } from "../../model/diff.js";
import { StackyardError } from "../../model/errors.js";
import type { Review } from "../../model/plan.js";
import { isFinal } from "../../model/status.js";
import { fromJson, toTime, type Db, type DeploymentRow } from "../../store/tables.js";
import { approvalFactsOf, checkDeployment, requireNoDenial } from "../guards.js";
import { notifyOfDeployment } from "../notifications.js";
import { checkPolicies } from "../policies/enforce.js";
import type { Service } from "../service.js";
import { transactOnDeployment } from "../transaction.js";
import { notice } from "./events.js";
import { changeStatus } from "./status.js";
import { stepsOf } from "./steps.js";
import { toDeployment } from "./views.js";

export interface Decision {
  decision: "approved" | "rejected";
  comment?: string;
  /** When given, the decision holds only for the changes with this digest. */
  digest?: string;
}

/**
 * Decides whether the changes of a deployment's last preview may be applied, and asks for approval if they need it.
 * It throws when they never may. With `refuseDeletes`, that is so for any delete or replace.
 */
export async function reviewDeployment(service: Service, id: string, refuseDeletes: boolean): Promise<Review> {
  const isJudged = await checkPolicies(service, id);
  return transactOnDeployment(service, id, async ({ db }, row, stack): Promise<Review> => {
    if (row.stop || isFinal(row.status)) throw new StackyardError("cancelled", "Cancelled on request.");
    // This answer has the workflow preview the changes again.
    if (!isJudged) return { status: "approved" };
    requireNoDenial(row);
    const facts = approvalFactsOf(row, stack);
    const diff = facts.diff ?? [];
    if (refuseDeletes) requireNothingDestructive(diff);

    const preview = stepsOf(row).find((step) => step.name === "preview");
    const digest = digestOf(diff);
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
    });
    return { status: "waiting", expiresInMs };
  });
}

function digestOf(diff: ResourceDiff[]): string {
  return createHash("sha256").update(describeDiff(diff)).digest("hex").slice(0, 16);
}

async function askApproval(trx: Db, row: DeploymentRow, approval: Approval): Promise<void> {
  const again = "the changes differ from those approved, so they need approval again";
  await changeStatus(trx, row, "awaiting_approval", {
    changes: { approval: JSON.stringify(approval) },
    events: [notice(approval.round > 1 ? again : "waiting for approval")],
  });
  await notifyOfDeployment(trx, "approval.requested", row, { approval });
}

/** The first decision stands. The deployment is `running` again at once, and its workflow then reads the decision. */
export function decideApproval(service: Service, actor: Actor, id: string, verdict: Decision): Promise<Deployment> {
  const { decision, comment = null } = verdict;
  return transactOnDeployment(service, id, async (tx, row) => {
    const target = { projects: [row.project], profiles: fromJson<string[]>(row.profiles) ?? [] };
    authorize(actor, decision === "approved" ? "approve" : "reject", target);
    const asked = requireAwaitingDecision(row);
    if (verdict.digest !== undefined && verdict.digest !== asked.digest) {
      const message = "The changes that wait for approval have another digest. Read them again.";
      throw new StackyardError("wrong_status", message);
    }

    const approval: Approval = { ...asked, decision, decidedBy: actor.name, decidedAt: toTime(Date.now()), comment };
    await changeStatus(tx.db, row, "running", {
      changes: { approval: JSON.stringify(approval) },
      events: [notice(`${decision} by ${actor.name}`)],
    });
    await notifyOfDeployment(tx.db, "approval.decided", row, { approval });
    tx.afterCommit((workflows) => workflows.signalDeployment(id, "wake"));
    return toDeployment(service, row);
  });
}

function requireAwaitingDecision(row: DeploymentRow): Approval {
  const asked = fromJson<Approval>(row.approval);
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
