// The life of a deployment. service/deployments/status.ts is the only code that writes a status.
import { CANCELLED, type ErrorCode } from "../errors.js";
import type { Failure } from "./deployment.js";

export const unfinishedStatuses = ["queued", "running", "awaiting_approval"] as const;
const finalStatuses = ["succeeded", "failed", "cancelled", "rejected", "skipped"] as const;
export const statuses = [...unfinishedStatuses, ...finalStatuses] as const;
export type Status = (typeof statuses)[number];
export type FinalStatus = (typeof finalStatuses)[number];

/** For each status that is not final, the statuses that may follow it. */
const transitions: Record<Exclude<Status, FinalStatus>, readonly Status[]> = {
  queued: ["running", "failed", "cancelled", "skipped"],
  running: ["awaiting_approval", "succeeded", "failed", "cancelled", "rejected", "skipped"],
  awaiting_approval: ["running", "failed", "cancelled", "rejected", "skipped"],
};

export function isFinal(status: Status): status is FinalStatus {
  return finalStatuses.some((final) => final === status);
}

export function canMove(from: Status, to: Status): boolean {
  return !isFinal(from) && transitions[from].includes(to);
}

/** The status of a deployment that ends with this error code, or without an error. */
export function statusAfter(code: string | undefined): FinalStatus {
  switch (code) {
    case undefined:
      return "succeeded";
    case "cancelled":
    case "terminated":
      return "cancelled";
    case "rejected":
    case "approval_expired":
      return "rejected";
    case "superseded":
    case "not_needed":
    case "stack_pinned":
      return "skipped";
    default:
      return "failed";
  }
}

export function failure(code: ErrorCode, message: string): Failure {
  return { code, message, resources: [] };
}

/** A request to stop. `terminated` stops the engine as `cancel` does, and records that the workflow was terminated. */
export type Stop = "cancel" | "force" | "terminated";

/** The first request to stop stands, except that `force` overrides a gentler one. */
export function overridesStop(requested: Stop, earlier: Stop | null): boolean {
  return earlier === null || (requested === "force" && earlier !== "force");
}

export function stopFailure(stop: Stop | null): Failure {
  if (stop === "terminated") return failure("terminated", "Its workflow was terminated in Temporal.");
  if (stop === "force") return failure("cancelled", "Cancelled by force.");
  return failure("cancelled", CANCELLED);
}
