// When a deployment needs approval, and what becomes of it once it has been asked for.
import { StackyardError } from "../errors.js";
import type { StackSettings } from "../stacks/stack.js";
import { someOf } from "../text/count.js";
import type { Approval, ResourceDiff, Step } from "./deployment.js";
import type { Review } from "./plan.js";

/** `true` demands approval of every change, and "destructive" only of a delete or a replace. */
export type ApprovalDemand = StackSettings["requireApproval"];

export interface ApprovalFacts {
  /** The stricter of the stack's demand and the request's. */
  demand: ApprovalDemand;
  /** What the last preview found. Null when none has run. */
  diff: ResourceDiff[] | null;
  /** Null when approval has not been asked for. */
  approval: Approval | null;
  /** How many different people the stack wants now. */
  approvers: number;
  /** The IDs of the owners whose approval does not count, since they asked for the deployment. */
  barred: string[];
}

const NAMED_IN_REFUSAL = 5;

export function isLooser(demand: ApprovalDemand, than: ApprovalDemand): boolean {
  const order: ApprovalDemand[] = [false, "destructive", true];
  return order.indexOf(demand) < order.indexOf(than);
}

/** Whether the stack needs a second person for an approval. One person alone must not be able to lift that. */
export function demandsOthers({ approvers, separateApprover }: StackSettings): boolean {
  return approvers > 1 || separateApprover;
}

export function hasEnoughApprovers({ approvers, barred }: ApprovalFacts, { approvedBy }: Approval): boolean {
  return approvedBy.filter(({ ownerId }) => !barred.includes(ownerId)).length >= approvers;
}

/** Whether the changes may be applied now. Without a preview, they are assumed to be destructive. */
export function mayApply(facts: ApprovalFacts): boolean {
  const { demand, diff, approval } = facts;
  if (approval) return approval.decision === "approved" && hasEnoughApprovers(facts, approval);
  if (demand === "destructive") return diff !== null && !diff.some((resource) => resource.destructive);
  return !demand;
}

/**
 * Decides what follows a preview. It returns `ask` when approval has to be asked for, and throws when the changes may
 * never be applied. `digest` identifies the changes that the preview found.
 */
export function reviewChanges(
  facts: ApprovalFacts,
  preview: Step | undefined,
  digest: string,
  now: number,
): Review | { status: "ask" } {
  const { approval } = facts;
  if (!approval) return mayApply(facts) ? { status: "proceed" } : { status: "ask" };

  if (approval.decision === "rejected") {
    const ending = approval.comment ? `: ${approval.comment}` : ".";
    throw new StackyardError("rejected", `Rejected by ${approval.decidedBy}${ending}`);
  }
  if (approval.decision === null) {
    const expiresInMs = Date.parse(approval.expiresAt) - now;
    if (expiresInMs > 0) return { status: "waiting", expiresInMs };
    throw new StackyardError("approval_expired", `Nobody approved it by ${approval.expiresAt}.`);
  }

  // An approval may come days after its preview, so it counts only if a new preview finds the same changes.
  const previewedAgain = preview?.status === "succeeded" && preview.attempts !== approval.previews;
  if (!previewedAgain) return { status: "approved" };
  return approval.digest === digest && mayApply(facts) ? { status: "proceed" } : { status: "ask" };
}

/** The first `up` after a takeover, or a change of program or region, deletes and replaces nothing, unless its request allows it. */
export function requireNothingDestructive(diff: ResourceDiff[]): void {
  const destructive = diff.filter((resource) => resource.destructive);
  if (destructive.length === 0) return;
  const changes = destructive.map(({ op, type, name }) => `${op} ${type} "${name}"`);
  const named = someOf(changes, NAMED_IN_REFUSAL).join(", ");
  throw new StackyardError(
    "deletes_refused",
    `This is the first update since a takeover, a change of program or a change of a profile's region, and it would ${named}. ` +
      "Nothing was changed. To go ahead, deploy again and allow deletes.",
  );
}
