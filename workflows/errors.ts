// Converts between Temporal's errors and the `Failure` that ends a deployment. The error's type is the failure's code.
import { ActivityFailure, ApplicationFailure, isCancellation } from "@temporalio/workflow";
import type { Failure } from "../model/deployments/deployment.js";
import { failure } from "../model/deployments/status.js";
import { CANCELLED, type ErrorCode } from "../model/errors.js";

/** Starts a deployment's steps again from its refresh: after a lost engine, or before and after an approval. */
export class StartOver extends Error {}

export function workflowError(code: ErrorCode, message: string): ApplicationFailure {
  return ApplicationFailure.nonRetryable(message, code);
}

export function toWorkflowError({ code, message, resources }: Failure): ApplicationFailure {
  return ApplicationFailure.nonRetryable(message, code, resources);
}

/** Any error that is neither an activity's nor our own is a bug. It is thrown on, to fail the workflow task only. */
export function toFailure(error: unknown): Failure {
  if (isCancellation(error)) return failure("cancelled", CANCELLED);
  const cause = error instanceof ActivityFailure ? error.cause : error;
  if (cause instanceof ApplicationFailure) {
    const resources = (cause.details?.[0] ?? []) as Failure["resources"];
    return { code: cause.type ?? "internal", message: cause.message, resources };
  }
  if (error instanceof ActivityFailure) return failure("internal", error.cause?.message ?? error.message);
  throw error;
}

/**
 * Runs clean-up after an error. Its own failure is dropped, so that it does not hide that error. A bug is still thrown.
 */
export async function ignoringFailure(work: () => Promise<unknown>): Promise<void> {
  try {
    await work();
  } catch (error) {
    toFailure(error);
  }
}
