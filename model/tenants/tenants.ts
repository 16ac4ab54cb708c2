// A tenant is the stacks that have the same value for one label.
import { z } from "zod";
import { labelKeySchema, queryBoolean, textSchema } from "../deployments/request.js";

export const tenantSearchSchema = z.strictObject({
  by: labelKeySchema.default("tenant").describe("The label whose values name the tenants"),
  q: textSchema.max(200).optional().describe("A part of its name, in any case"),
  stale: queryBoolean.optional().describe("Whether it has a stale stack"),
});
export type TenantSearch = z.output<typeof tenantSearchSchema>;

export const tenantSummarySchema = z.object({
  name: z.string(),
  stacks: z.number(),
  stale: z.number().describe("How many of its stacks are stale"),
});
export type TenantSummary = z.infer<typeof tenantSummarySchema>;
