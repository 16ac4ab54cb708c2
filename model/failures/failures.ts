// The stacks whose last update failed, grouped by cause.
import { z } from "zod";
import { timeSchema } from "../deployments/deployment.js";
import { operations } from "../deployments/operations.js";
import { nameSchema, selectorSchema } from "../deployments/request.js";

export const causeSchema = z.string().regex(/^[0-9a-z]{1,12}$/, "not the ID of a cause");

export const failureScopeSchema = z
  .strictObject({ project: nameSchema, selector: selectorSchema, program: nameSchema })
  .partial();
export type FailureScope = z.infer<typeof failureScopeSchema>;

export const failureGroupSchema = z.object({
  cause: z.string().describe("The same for errors that differ only in names, IDs, numbers and times"),
  code: z.string(),
  message: z.string().describe("The example's"),
  count: z.number().describe("How many stacks' last update failed with it"),
  destroys: z.number().describe("How many of those updates were destroys"),
  since: timeSchema.describe("When the first of them failed"),
  latest: timeSchema,
  example: z.object({ project: z.string(), stack: z.string(), deploymentId: z.string() }),
});
export type FailureGroup = z.infer<typeof failureGroupSchema>;

export const stackFailureSchema = z.object({
  deploymentId: z.string(),
  operation: z.enum(operations),
  cause: z.string(),
  code: z.string(),
  message: z.string(),
  at: timeSchema,
});
export type StackFailure = z.infer<typeof stackFailureSchema>;
