import { CronExpressionParser } from "cron-parser";
import { z } from "zod";
import { orphanSchema, timeSchema } from "./deployment.js";
import { jsonObjectSchema, nameSchema, stackIdSchema } from "./request.js";

export const labelKeySchema = z.string().regex(/^[A-Za-z0-9][\w./-]{0,99}$/, "not a label name");
export const labelValueSchema = z.string().regex(/^[\w.:/@+-]{0,200}$/, "not a label value");

function isCron(text: string): boolean {
  // The five fields and the macros that Temporal reads; it does not know `L`, `#` or `H`.
  const field = "(?:[\\d*/,-]|JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC|SUN|MON|TUE|WED|THU|FRI|SAT)+";
  if (!new RegExp(`^(@(hourly|daily|weekly|monthly)|${field}( ${field}){4})$`, "i").test(text)) return false;
  try {
    return CronExpressionParser.parse(text).hasNext();
  } catch {
    return false;
  }
}

const settingsShape = {
  protected: z.boolean().describe("Refuses destroy and expiry, and holds the queue on a possible orphan"),
  holdOnOrphans: z.boolean(),
  requireApproval: z.union([z.boolean(), z.literal("destructive")]),
  rollbackOnFailure: z.boolean(),
  supersede: z.boolean().describe("A newer queued up takes the place of older queued ones"),
  drift: z
    .strictObject({
      cron: z.string().refine(isCron, 'expected five cron fields, in UTC, such as "0 3 * * *"'),
      repair: z.boolean().optional(),
    })
    .nullable(),
};
export type StackSettings = z.infer<z.ZodObject<typeof settingsShape>>;

export const stackPatchSchema = z
  .strictObject({
    ...settingsShape,
    labels: z.record(labelKeySchema, labelValueSchema.nullable()).describe("Merged; null deletes a label"),
    dependsOn: z.array(stackIdSchema).max(100),
    ttlSeconds: z.number().positive().max(3.2e8).nullable().describe("Destroy the stack this long from now"),
  })
  .partial();
export type StackPatch = z.infer<typeof stackPatchSchema>;

export const stackSummarySchema = z.object({
  project: z.string(),
  stack: z.string(),
  program: z.string().nullable().describe("Null until the first up starts to apply"),
  programDigest: z.string().nullable(),
  resources: z.number(),
  settings: z.object(settingsShape),
  labels: z.record(z.string(), z.string()),
  dependsOn: z.array(z.string()),
  paused: z.boolean(),
  drifted: z.boolean(),
  expiresAt: timeSchema.nullable(),
  lastDeployment: z.object({ id: z.string(), operation: z.string(), status: z.string() }).nullable(),
});
export type StackSummary = z.infer<typeof stackSummarySchema>;

export const stackSchema = stackSummarySchema.extend({
  backend: z.string().nullable(),
  organization: z.string().nullable(),
  inputs: jsonObjectSchema,
  secrets: z.record(z.string(), z.string()),
  config: jsonObjectSchema,
  profiles: z.array(z.string()),
  outputs: jsonObjectSchema,
  orphans: z.array(orphanSchema),
  held: z.enum(["paused", "all-paused", "orphans"]).nullable().describe("Why queued deployments do not start"),
  queued: z.number(),
});
export type Stack = z.infer<typeof stackSchema>;

export const programSchema = z.object({
  name: nameSchema,
  kind: z.enum(["catalogue", "module", "project"]),
  description: z.string().nullable(),
  inputs: jsonObjectSchema.nullable().describe("JSON Schema"),
  secrets: jsonObjectSchema.nullable().describe("JSON Schema"),
  example: jsonObjectSchema.nullable(),
  error: z.string().nullable().describe("Why it cannot be loaded"),
});
export type ProgramInfo = z.infer<typeof programSchema>;
