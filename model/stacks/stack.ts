import { z } from "zod";
import { orphanSchema, timeSchema } from "../deployments/deployment.js";
import {
  dependsOnSchema,
  jsonObjectSchema,
  labelPatchSchema,
  nameSchema,
  queryBoolean,
  selectorSchema,
  textSchema,
  versionRefSchema,
} from "../deployments/request.js";
import { causeSchema, stackFailureSchema } from "../failures/failures.js";
import { limits } from "../limits.js";
import { declarationsSchema } from "../versions/declarations.js";
import { windowSchema } from "../windows/windows.js";
import { conditions } from "./condition.js";
import { isCron } from "./cron.js";
import { staleSchema } from "./graph-page.js";

const readersSchema = z
  .strictObject({
    projects: z.array(nameSchema).min(1).max(limits.entries).optional(),
    selector: selectorSchema.optional(),
  })
  .refine(({ projects, selector }) => projects ?? selector, "give projects, a selector or both");

const settingsShape = {
  pool: nameSchema.describe("Only the workers of this pool run its deployments"),
  protected: z.boolean().describe("Refuses destroy and expiry, and holds the queue on a possible orphan"),
  pinned: z.boolean().describe("It keeps its version through rollouts, and when its source follows"),
  holdOnOrphans: z.boolean().describe("Its queue waits until each possible orphan is settled. Default: true"),
  readableBy: readersSchema.nullable().describe("The stacks that may reference its outputs, whoever deploys them"),
  requireApproval: z.union([z.boolean(), z.literal("destructive")]),
  approvers: z.number().int().min(1).max(10).describe("How many different people an approval takes"),
  separateApprover: z.boolean().describe("Whoever asked for a deployment cannot approve it"),
  rollbackOnFailure: z.boolean(),
  supersede: z.boolean().describe("A newer queued up takes the place of older queued ones"),
  onStale: z.enum(["mark", "up"]).describe("What happens when outputs that it reads have changed. Default: mark"),
  drift: z
    .strictObject({
      cron: z.string().refine(isCron, 'expected five cron fields, in UTC, such as "0 3 * * *"'),
      repair: z.boolean().optional(),
      checks: z.boolean().optional().describe("Run the stack's checks too"),
    })
    .nullable(),
  window: windowSchema.nullable().describe("Outside it, rollouts, repairs and expiry wait"),
};
export type StackSettings = z.infer<z.ZodObject<typeof settingsShape>>;

export const stackPatchSchema = z
  .strictObject({
    ...settingsShape,
    labels: labelPatchSchema,
    dependsOn: dependsOnSchema,
    ttlSeconds: z.number().positive().max(3.2e8).nullable().describe("Destroy the stack this long from now"),
  })
  .partial();
export type StackPatch = z.infer<typeof stackPatchSchema>;
/** A patch as it is sent, before its defaults are filled in. */
export type StackPatchInput = z.input<typeof stackPatchSchema>;

const briefDeploymentSchema = z.object({
  id: z.string(),
  operation: z.string(),
  title: z.string(),
  status: z.string(),
});

/** A minus reverses the order. `activity` is the time of the stack's last deployment. */
const stackOrders = [
  "name",
  "-name",
  "program",
  "-program",
  "resources",
  "-resources",
  "activity",
  "-activity",
] as const;
export type StackOrder = (typeof stackOrders)[number];

/** The filters of a list of stacks, as a query string gives them. */
export const stackSearchSchema = z
  .strictObject({
    project: nameSchema,
    selector: textSchema,
    program: nameSchema,
    drifted: queryBoolean,
    stale: queryBoolean.describe("Outputs that it has read have changed since"),
    condition: z.enum(conditions),
    failed: queryBoolean.describe("It is partly updated, or its last up, destroy or drift check failed"),
    cause: causeSchema.describe("Its last up or destroy failed with this cause"),
    held: queryBoolean.describe("It is paused, or its possible orphans hold its queue"),
    awaitingApproval: queryBoolean,
    version: versionRefSchema,
    behind: queryBoolean.describe("Not on its program's current version"),
    q: textSchema.max(201).describe("A part of <project>/<stack>, in any case"),
    sort: z
      .enum(stackOrders)
      .describe("With it, `cursor` is the number of stacks to pass over, and the page has `total`"),
  })
  .partial();
export type StackSearch = z.infer<typeof stackSearchSchema>;

export const stackSummarySchema = z.object({
  project: z.string(),
  stack: z.string(),
  program: z.string().nullable().describe("Null until the first up starts to apply"),
  programDigest: z.string().nullable(),
  version: z.string().nullable().describe("The version of its last up that started to apply"),
  revision: z.string().describe("Another after each up that applies, and when the stack is made again"),
  behind: z.boolean().describe("Its version is not its program's current one"),
  resources: z.number(),
  backend: z.string().nullable().describe("Where its state is. `stackyard` is the store"),
  settings: z.object(settingsShape),
  labels: z.record(z.string(), z.string()),
  dependsOn: z.array(z.string()),
  references: z.array(z.string()).describe("The stacks that its state reads, as far as the caller may see them"),
  stale: staleSchema,
  paused: z.boolean(),
  drifted: z.boolean(),
  expiresAt: timeSchema.nullable(),
  condition: z.enum(conditions).describe("The first of these that fits it"),
  partialUpdate: briefDeploymentSchema.nullable().describe("The up or destroy that left it partly updated"),
  activeDeployment: briefDeploymentSchema
    .nullable()
    .describe("The one that runs or awaits approval, or else the oldest that is queued"),
  lastDeployment: briefDeploymentSchema.nullable(),
  lastDeploymentAt: timeSchema.nullable(),
  lastDriftCheck: briefDeploymentSchema
    .nullable()
    .describe("The last that succeeded or failed. After a failure, `drifted` may be out of date"),
  lastUpdate: briefDeploymentSchema.nullable().describe("The last up or destroy that succeeded or failed"),
  failure: stackFailureSchema.nullable().describe("How its last update failed, or else its last drift check"),
});
export type StackSummary = z.infer<typeof stackSummarySchema>;

export const stackSchema = stackSummarySchema.extend({
  organization: z.string().nullable(),
  inputs: jsonObjectSchema,
  secrets: z.record(z.string(), z.string()),
  config: jsonObjectSchema,
  shared: z.array(z.string()).describe("The sets of shared values that its last up had"),
  effective: z
    .object({ inputs: jsonObjectSchema, secrets: z.record(z.string(), z.string()), config: jsonObjectSchema })
    .nullable()
    .describe("Its own values laid over those. Null if it has none"),
  profiles: z.array(z.string()),
  outputs: jsonObjectSchema,
  dependents: z.array(z.string()).describe("The first 100 stacks that read it, or name it in `dependsOn`"),
  totalDependents: z.number(),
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
  ...declarationsSchema.shape,
  error: z.string().nullable().describe("Why it cannot be loaded"),
});
export type ProgramInfo = z.infer<typeof programSchema>;
