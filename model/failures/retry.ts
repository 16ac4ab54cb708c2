// A request to retry failed updates as a rollout.
import { z } from "zod";
import { idSchema, stackIdSchema } from "../deployments/request.js";
import { limits } from "../limits.js";
import { planShape } from "../rollouts/rollout.js";
import { causeSchema, failureScopeSchema } from "./failures.js";

const { waves, by, maxParallel, soakSeconds, approveWaves, message, override } = planShape;
const { allowDeletes, rollbackOnFailure, health, checks } = planShape;

export const retryRequestSchema = z
  .strictObject({
    failed: z.literal(true).optional().describe("Send again what each stack's failed last update asked for"),
    cause: causeSchema.optional().describe("Only the failures of this cause"),
    operation: z.enum(["up", "destroy"]).default("up").describe("The failures of the other one are skipped"),
    ...failureScopeSchema.shape,
    stacks: z.array(stackIdSchema).min(1).max(limits.tenants).optional().describe("Only these"),
    deployments: z
      .array(idSchema)
      .min(1)
      .max(limits.tenants)
      .optional()
      .describe("The failed deployments that were shown. No other is retried"),
    destroyCount: z.number().int().min(0).optional().describe("How many stacks it is meant to destroy"),
    maxFailures: z.number().int().min(0).optional().describe("Default: no limit, since they have all failed already"),
    ...{ waves, by, maxParallel, soakSeconds, approveWaves, message, override },
    ...{ allowDeletes, rollbackOnFailure, health, checks },
  })
  .refine(({ failed, cause }) => failed || cause !== undefined, { error: "give failed or cause" });
export type RetryRequest = z.input<typeof retryRequestSchema>;
export type ParsedRetryRequest = z.infer<typeof retryRequestSchema>;

/** Whether the body of a request for a rollout is meant as a retry. */
export function isRetry(request: object): request is ParsedRetryRequest {
  return "failed" in request || "cause" in request;
}
