import { z } from "zod";
import { invalid, type ErrorCode } from "./errors.js";
import type { Json, JsonObject } from "./json.js";
import { limits, nameRule } from "./limits.js";
import { requestedOperations } from "./status.js";

export const nameSchema = z.string().regex(limits.name, nameRule);
export const stackIdSchema = z
  .string()
  .refine((id) => /^[^/]+\/[^/]+$/.test(id) && id.split("/").every((name) => limits.name.test(name)), {
    error: `expected <project>/<stack>: ${nameRule}`,
  });

/** PostgreSQL cannot store a NUL. */
export const textSchema = z.string().regex(/^[^\0]*$/, "text cannot hold a NUL character");

// These values always come from a JSON parser, so walking them again would only cost time.
export const jsonSchema = z.unknown() as z.ZodType<Json, Json>;
export const jsonObjectSchema: z.ZodType<JsonObject, JsonObject> = z.record(z.string(), jsonSchema);

const configKey = z.string().regex(/^([\w.-]+:)?[\w][\w./-]*$/, "a config key is name or namespace:name");
const configValue = jsonSchema.refine(
  (value) => {
    if (typeof value !== "object" || value === null || !("secret" in value) || value.secret !== true) return true;
    return typeof value.value === "string" && Object.keys(value).length === 2;
  },
  { error: 'a secret config value is {"value": "text", "secret": true}' },
);

/** The part of a request that changes what a stack remembers. */
const changeShape = {
  program: nameSchema.optional(),
  inputs: jsonObjectSchema.optional().describe("Replaces the stack's inputs"),
  set: jsonObjectSchema.optional().describe("A merge patch of the inputs; null deletes a key"),
  secrets: z.record(z.string().min(1), z.string().nullable()).optional().describe("Merged; null deletes a key"),
  config: z
    .record(configKey, configValue)
    .optional()
    .describe('Pulumi config, merged; null deletes a key, and {"value": "…", "secret": true} is a secret'),
  profiles: z.array(nameSchema).optional().describe("Replaces the stack's credential profiles"),
};
export type Change = z.infer<z.ZodObject<typeof changeShape>>;

export const healthOptionsSchema = z.union([
  z.boolean(),
  z.strictObject({ timeoutSeconds: z.number().positive().optional(), failOnSuspended: z.boolean().optional() }),
]);

export const deploymentRequestSchema = z.strictObject({
  operation: z.enum(requestedOperations),
  ...changeShape,
  message: textSchema.max(1000).optional(),
  refresh: z
    .union([z.boolean(), z.literal("combined")], { error: 'expected true, false or "combined"' })
    .optional()
    .describe("Default: true"),
  targets: z.array(textSchema.startsWith("urn:pulumi:")).min(1).optional().describe("Only these resources, by URN"),
  timeoutSeconds: z.number().positive().max(604_800).optional().describe("Running time only"),
  requireApproval: z.boolean().optional(),
  allowDeletes: z.boolean().optional(),
  rollbackOnFailure: z.boolean().optional(),
  health: healthOptionsSchema.optional().describe("false skips the health gate"),
});
export type DeploymentRequest = z.infer<typeof deploymentRequestSchema>;

/** The argument of the `deploy` workflow. */
export const deployArgumentSchema = deploymentRequestSchema.extend({
  project: nameSchema,
  stack: nameSchema,
  operation: z.enum(requestedOperations).default("up"),
});
export type DeployArgument = z.input<typeof deployArgumentSchema>;

/** Parses, or throws an error that names each bad field. */
export function parseWith<T>(schema: z.ZodType<T>, value: unknown, code: ErrorCode, subject: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw invalid(
    code,
    subject,
    result.error.issues.map((issue) => ({
      path: issue.path.map(String).join("."),
      message: issue.code === "invalid_key" ? (issue.issues[0]?.message ?? issue.message) : issue.message,
    })),
  );
}
