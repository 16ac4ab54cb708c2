// What a stack holds, and what has happened to each of its resources. docs/guides/state.md has the rules.
import { z } from "zod";
import { resourceDiffSchema, timeSchema } from "../deployments/deployment.js";
import { operations } from "../deployments/operations.js";
import { textSchema } from "../deployments/request.js";

export const resourceSchema = z.object({
  project: z.string(),
  stack: z.string(),
  urn: z.string(),
  type: z.string(),
  name: z.string(),
  id: z.string().nullable().describe("Its ID in its cloud. Null for a component"),
  parent: z.string().nullable(),
  protect: z.boolean(),
  retain: z.boolean().describe("It has `retainOnDelete`, so it stays in its cloud when the stack drops it"),
  external: z.boolean().describe("The stack only reads it"),
});
export type Resource = z.infer<typeof resourceSchema>;

export const resourceSearchSchema = z.strictObject({
  type: textSchema.max(500).optional(),
  id: textSchema.max(4000).optional().describe("Its whole ID in its cloud"),
  q: textSchema.max(1000).optional().describe("A part of its name or its ID, in any case, or its whole URN"),
});
export type ResourceSearch = z.infer<typeof resourceSearchSchema>;

/** One resource as a run or an exported state reports it. Its texts are masked. */
export type InventoryEntry = Pick<Resource, "urn" | "id" | "parent" | "protect" | "external"> & { retain?: true };

export const historyEntrySchema = resourceDiffSchema.extend({
  deploymentId: z.string(),
  operation: z.enum(operations),
  step: z.string().describe("`refresh` if the change was found in the cloud, and not made by Stackyard"),
  requestedBy: z.string(),
  message: z.string().nullable(),
  version: z.string().nullable(),
  time: timeSchema,
});
export type HistoryEntry = z.infer<typeof historyEntrySchema>;
