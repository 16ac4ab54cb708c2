import type { Approval } from "../model/deployment.js";
import { StackyardError } from "../model/errors.js";
import { appendEvents, notice } from "./events.js";
import { notifyOf } from "./outbox.js";
import { updateDeployment, withDeployment } from "./rows.js";
import { fromJson, toTime, type Db, type DeploymentRow } from "./tables.js";

export interface Decision {
  decision: "approved" | "rejected";
  by: string;
  comment?: string;
  /** When given, the decision holds only for the changes with this digest. */
  digest?: string;
}

export async function askApproval(
  trx: Db,
  row: DeploymentRow,
  digest: string,
  previews: number,
  expiresAt: number,
): Promise<void> {
  const round = (fromJson<Approval>(row.approval)?.round ?? 0) + 1;
  const undecided = { decision: null, decidedBy: null, decidedAt: null, comment: null };
  const approval: Approval = { digest, round, previews, expiresAt: toTime(expiresAt), ...undecided };
  await updateDeployment(trx, row, { status: "awaiting_approval", approval: JSON.stringify(approval) });
  await appendEvents(trx, row, [
    notice(round > 1 ? "the changes differ from those approved, so they need approval again" : "waiting for approval"),
    { type: "status", data: { status: row.status } },
  ]);
  await notifyOf(trx, "approval.requested", row, { approval });
}

/** The first decision stands. The row leaves `awaiting_approval` at once, and the workflow reads the decision from it. */
export function decide(db: Db, id: string, { decision, by, comment, digest }: Decision): Promise<DeploymentRow> {
  return withDeployment(db, id, async (trx, row) => {
    const asked = fromJson<Approval>(row.approval);
    if (row.status !== "awaiting_approval" || !asked || row.stop || Date.parse(asked.expiresAt) <= Date.now()) {
      throw new StackyardError("wrong_status", `The deployment ${id} no longer waits for approval, or never did.`);
    }
    if (digest !== undefined && digest !== asked.digest) {
      throw new StackyardError(
        "wrong_status",
        "The changes that wait for approval have another digest. Read them again.",
      );
    }
    const approval = { ...asked, decision, decidedBy: by, decidedAt: toTime(Date.now()), comment: comment ?? null };
    await updateDeployment(trx, row, { status: "running", approval: JSON.stringify(approval) });
    await appendEvents(trx, row, [notice(`${decision} by ${by}`), { type: "status", data: { status: row.status } }]);
    await notifyOf(trx, "approval.decided", row, { approval });
    return row;
  });
}
