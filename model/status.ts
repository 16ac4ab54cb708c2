export const unfinishedStatuses = ["queued", "running", "awaiting_approval"] as const;
export const finalStatuses = ["succeeded", "failed", "cancelled", "rejected", "skipped"] as const;
export const statuses = [...unfinishedStatuses, ...finalStatuses] as const;
export type Status = (typeof statuses)[number];
export type FinalStatus = (typeof finalStatuses)[number];

export const isFinal = (status: Status): status is FinalStatus => finalStatuses.some((final) => final === status);

export const requestedOperations = ["up", "preview", "refresh", "destroy", "detect-drift"] as const;
/** Repairs go to the front of the queue, and pass a pause or a hold. */
export const repairOperations = ["adopt", "unlock"] as const;
export const operations = [...requestedOperations, ...repairOperations] as const;
export type Operation = (typeof operations)[number];

export const sources = ["api", "workflow", "rollback", "rollout", "drift", "expiry"] as const;
export type Source = (typeof sources)[number];

/** Temporal's priority key: a lower one gets an engine slot first. */
export const priorities: Record<Source, number> = { rollback: 1, api: 2, workflow: 2, rollout: 4, expiry: 4, drift: 5 };

/** `terminated` stops the engine as `cancel` does, and records that the workflow was terminated. */
export type Stop = "cancel" | "force" | "terminated";

/** The status of a deployment that ends with this error code. */
export function statusAfter(code: string | undefined): FinalStatus {
  if (code === undefined) return "succeeded";
  if (code === "cancelled" || code === "terminated") return "cancelled";
  if (code === "rejected" || code === "approval_expired") return "rejected";
  return code === "superseded" || code === "not_needed" ? "skipped" : "failed";
}
