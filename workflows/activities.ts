import {
  ActivityFailure,
  ApplicationFailure,
  isCancellation,
  proxyActivities,
  proxyLocalActivities,
  type ActivityOptions,
} from "@temporalio/workflow";
import type { LongActivities, ShortActivities } from "../activities/index.js";
import type { Failure } from "../model/deployment.js";
import type { ErrorCode } from "../model/errors.js";

/** The activities decide which errors are worth another try. An outage of the store always is. */
export const store: ShortActivities = proxyLocalActivities<ShortActivities>({
  startToCloseTimeout: "5 minutes",
  localRetryThreshold: "1 second",
  retry: { initialInterval: "250ms", maximumInterval: "5 seconds" },
});

/** Deadlines are the runner's job, and a dead worker shows in its heartbeats, so the overall timeout is only formal. */
export function activities(heartbeatTimeout: number, options: ActivityOptions = {}): LongActivities {
  const retry = { initialInterval: "1 second", maximumInterval: "15 seconds" } as const;
  return proxyActivities<LongActivities>({ startToCloseTimeout: "30 days", heartbeatTimeout, retry, ...options });
}

export const fault = (code: ErrorCode, message: string): ApplicationFailure =>
  ApplicationFailure.nonRetryable(message, code);

export const faultOf = ({ code, message, resources }: Failure): ApplicationFailure =>
  ApplicationFailure.nonRetryable(message, code, resources);

/** Anything but an activity's failure or our own is a bug, and must fail the workflow task, not the deployment. */
export function failureOf(error: unknown): Failure {
  if (isCancellation(error)) return { code: "cancelled", message: "Cancelled on request.", resources: [] };
  const cause = error instanceof ActivityFailure ? error.cause : error;
  if (cause instanceof ApplicationFailure) {
    return {
      code: cause.type ?? "internal",
      message: cause.message,
      resources: (cause.details?.[0] ?? []) as Failure["resources"],
    };
  }
  if (error instanceof ActivityFailure)
    return { code: "internal", message: error.cause?.message ?? error.message, resources: [] };
  throw error;
}
