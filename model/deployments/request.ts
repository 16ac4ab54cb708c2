import { z } from "zod";
import { invalid, type ErrorCode } from "../errors.js";
import type { Json, JsonObject } from "../json.js";
import { limits, nameRule } from "../limits.js";
import { isValidStackId } from "../names.js";
import { isSelector } from "../stacks/selector.js";
import { fieldIssuesOf, inPlainWords } from "../text/validation.js";
import { requestableOperations } from "./operations.js";

export const nameSchema = z.string().regex(limits.name, nameRule);
export const stackIdSchema = z.string().refine(isValidStackId, `expected <project>/<stack>: ${nameRule}`);

/** PostgreSQL cannot store a NUL. */
export const textSchema = z.string().regex(/^[^\0]*$/, "cannot hold a NUL character");

/** Git's rules for the name of a branch or a tag. They also keep it from being read as an option or an expression. */
export const refSchema = z
  .string()
  .max(250)
  .regex(/^(?![-/.])(?!.*(\.\.|@\{|\/\/))[^\s\p{Cc}~^:?*[\\]+$/u, "is not a name that a branch or a tag can have");

export const versionRefSchema = refSchema.describe("A version's ID, a commit, a branch, a tag, latest or current");

export const urnSchema = textSchema
  .max(4000)
  .regex(/^urn:pulumi:[^:]+::[^:]+::.+?::./s, "must be a URN, which starts with urn:pulumi:");
export const idSchema = z.string().regex(/^[\w-]{1,100}$/, "not an ID");
export const revisionSchema = z.string().regex(/^\w{1,40}\.\d{1,9}$/, "not the revision of a stack");
/** The `ifRevision` of a request that is meant to create its stack. */
export const NO_REVISION = "none";
export const selectorSchema = textSchema.refine(isSelector, "must be labels, such as tier=free,region!=eu");

// These values always come from a JSON parser, so validating them again would only cost time.
export const jsonSchema = z.unknown() as z.ZodType<Json, Json>;
export const jsonObjectSchema: z.ZodType<JsonObject, JsonObject> = z.record(z.string(), jsonSchema);

/** The arguments of `refine` for a record with a limited number of entries. */
export function atMostEntries(limit: number): [check: (record: object) => boolean, message: string] {
  return [(record) => Object.keys(record).length <= limit, `must have at most ${limit} entries`];
}

export const labelKeySchema = z
  .string()
  .regex(
    /^[A-Za-z0-9][\w./-]{0,99}$/,
    "a label's name is 1 to 100 letters, digits or signs (._/-), and starts with a letter or digit",
  );
export const labelValueSchema = z
  .string()
  .regex(/^[\w.:/@+-]{0,200}$/, "a label's value is at most 200 letters, digits or signs (._:/@+-), with no spaces");
export const labelPatchSchema = z
  .record(labelKeySchema, labelValueSchema.nullable())
  .refine(...atMostEntries(limits.labels))
  .describe("Merged; null deletes a label");
export type LabelPatch = z.infer<typeof labelPatchSchema>;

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
  version: versionRefSchema.optional(),
  inputs: jsonObjectSchema.optional().describe("Replaces the stack's inputs"),
  set: jsonObjectSchema.optional().describe("A merge patch of the inputs; null deletes a key"),
  secrets: z
    .record(z.string().min(1), z.string().nullable())
    .refine(...atMostEntries(limits.entries))
    .optional()
    .describe("Merged; null deletes a key"),
  config: z
    .record(configKey, configValue)
    .refine(...atMostEntries(limits.entries))
    .optional()
    .describe('Pulumi config, merged; null deletes a key, and {"value": "…", "secret": true} is a secret'),
  setConfig: z
    .record(configKey, configValue)
    .refine(...atMostEntries(limits.entries))
    .optional()
    .describe("A merge patch of the config, as `pulumi config set --path` makes: a mapping's other keys stay"),
  profiles: z.array(nameSchema).max(limits.entries).optional().describe("Replaces the stack's credential profiles"),
};
export type Change = z.infer<z.ZodObject<typeof changeShape>>;

/** How a request ships what another stack runs. */
export const versionOfShape = {
  versionOf: stackIdSchema
    .optional()
    .describe("Take the program and version of this stack's last up, which must have succeeded"),
  withInputs: z
    .array(textSchema.min(1).max(1000))
    .min(1)
    .max(100)
    .optional()
    .describe("With `versionOf`: take these inputs from that up too, each a path such as image.tag"),
};

export const dependsOnSchema = z.array(stackIdSchema).max(100);

const targetSchema = textSchema.regex(/^urn:pulumi:|\*/, "a target is a URN, or a pattern such as **::web-*");

export const healthOptionsSchema = z.union([
  z.boolean(),
  z.strictObject({ timeoutSeconds: z.number().positive().optional(), failOnSuspended: z.boolean().optional() }),
]);

export const deploymentRequestSchema = z.strictObject({
  operation: z.enum(requestableOperations),
  ...changeShape,
  ...versionOfShape,
  message: textSchema.max(1000).optional(),
  refresh: z
    .union([z.boolean(), z.literal("combined")], { error: 'expected true, false or "combined"' })
    .optional()
    .describe("Default: true"),
  targets: z
    .array(targetSchema)
    .min(1)
    .max(limits.entries)
    .optional()
    .describe("Only these resources, by URN or by a pattern with *"),
  replace: z
    .array(urnSchema)
    .min(1)
    .max(limits.entries)
    .optional()
    .describe("Replace these resources, though they have not changed"),
  labels: labelPatchSchema.optional(),
  dependsOn: dependsOnSchema.optional().describe("Replaces the stack's setting. A preview only checks it"),
  ifRevision: z
    .union([revisionSchema, z.literal(NO_REVISION)], "not the revision of a stack")
    .optional()
    .describe("The stack's `revision` as it was shown, or `none` for a new stack. Stop if it has moved on"),
  ifPlan: idSchema
    .optional()
    .describe("For a destroy: the `digest` of its plan. Stop if it would affect other resources"),
  mustExist: z.boolean().optional().describe("Refuse to create the stack"),
  timeoutSeconds: z.number().positive().max(604_800).optional().describe("Running time only"),
  requireApproval: z.boolean().optional(),
  allowDeletes: z.boolean().optional(),
  rollbackOnFailure: z.boolean().optional(),
  skipHooks: z.array(nameSchema).min(1).max(20).optional().describe("The names of hooks not to run"),
  checks: z.boolean().optional().describe("false skips the checks that the version declares"),
  health: healthOptionsSchema.optional().describe("false skips the health gate"),
});
export type DeploymentRequest = z.infer<typeof deploymentRequestSchema>;

export const rollbackRequestSchema = deploymentRequestSchema
  .pick({ message: true, allowDeletes: true, requireApproval: true, ifRevision: true, skipHooks: true })
  .extend({
    to: idSchema
      .optional()
      .describe("An up of this stack that succeeded. Default: the last good one before the present"),
    dryRun: z.boolean().optional().describe("Only preview it"),
  });
export type RollbackRequest = z.infer<typeof rollbackRequestSchema>;

/** What goes with an approval or a rejection. */
export const verdictSchema = z.strictObject({
  comment: textSchema.max(1000).optional(),
  digest: z.string().optional().describe("Refuse unless this is the digest of the changes that wait"),
});
export type Verdict = z.infer<typeof verdictSchema>;

/** The argument of the `deploy` workflow. */
export const deployArgumentSchema = deploymentRequestSchema.extend({
  project: nameSchema,
  stack: nameSchema,
  operation: z.enum(requestableOperations).default("up"),
});
export type DeployArgument = z.input<typeof deployArgumentSchema>;

/** Parses, or throws an error that names each bad field. */
export function parseWith<T>(schema: z.ZodType<T>, value: unknown, code: ErrorCode, subject: string): T {
  const result = schema.safeParse(value, inPlainWords);
  if (result.success) return result.data;
  throw invalid(code, subject, fieldIssuesOf(result.error));
}

export const queryBoolean = z.enum(["true", "false"]).transform((text) => text === "true");
