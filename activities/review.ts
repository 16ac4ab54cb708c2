import { createHash } from "node:crypto";
import type { Approval, ResourceDiff, Step } from "../model/deployment.js";
import { describeDiff } from "../model/diff.js";
import { StackyardError } from "../model/errors.js";
import type { Review } from "../model/plan.js";
import type { Options } from "../model/spec.js";
import { isFinal } from "../model/status.js";
import { askApproval } from "../store/approvals.js";
import { withDeployment } from "../store/rows.js";
import { fromJson } from "../store/tables.js";
import type { Context } from "./context.js";

/** Decides whether the changes of the last preview may be applied. It throws when they never may. */
export function review({ store, settings }: Context, id: string, guarded: boolean): Promise<Review> {
  return withDeployment(store.db, id, async (trx, row, stack): Promise<Review> => {
    if (row.stop || isFinal(row.status)) throw new StackyardError("cancelled", "Cancelled on request.");
    const diff = fromJson<ResourceDiff[]>(row.diff) ?? [];
    const destructive = diff.filter((resource) => resource.destructive);
    if (guarded && destructive.length > 0) throw refusal(destructive);

    const asked = fromJson<Approval>(row.approval);
    const demanded =
      stack.require_approval === "always" || (stack.require_approval === "destructive" && destructive.length > 0);
    if (!asked && !demanded && !fromJson<Options>(row.options).requireApproval) return { status: "proceed" };
    if (asked?.decision === "rejected") {
      throw new StackyardError(
        "rejected",
        `Rejected by ${asked.decidedBy}${asked.comment ? `: ${asked.comment}` : "."}`,
      );
    }
    if (asked && !asked.decision) {
      const expiresInMs = Date.parse(asked.expiresAt) - Date.now();
      if (expiresInMs > 0) return { status: "waiting", expiresInMs };
      throw new StackyardError("approval_expired", `Nobody approved it by ${asked.expiresAt}.`);
    }

    const preview = fromJson<Step[]>(row.steps).find((step) => step.name === "preview");
    const previews = preview?.attempts ?? 0;
    if (asked && (previews === asked.previews || preview?.status !== "succeeded")) return { status: "approved" };
    const digest = createHash("sha256").update(describeDiff(diff)).digest("hex").slice(0, 16);
    if (asked?.digest === digest) return { status: "proceed" };
    const expiresInMs = Math.round(settings.approval.expirySeconds * 1000);
    await askApproval(trx, row, digest, previews, Date.now() + expiresInMs);
    return { status: "waiting", expiresInMs };
  });
}

function refusal(destructive: ResourceDiff[]): StackyardError {
  const named = destructive.slice(0, 5).map(({ op, type, name }) => `${op} ${type} "${name}"`);
  const more = destructive.length > 5 ? `, and ${destructive.length - 5} more` : "";
  return new StackyardError(
    "deletes_refused",
    `The first up after a takeover or a change of program would ${named.join(", ")}${more}. ` +
      "Nothing was changed. If that is meant, send it again with allowDeletes.",
  );
}
