import { z } from "zod";
import { checkStateSchema } from "../checks/measurement.js";
import { hookFields } from "../hooks/hook.js";
import { violationLevels } from "../policies/violations.js";
import { effects } from "./counts.js";
import { objectHealthSchema } from "./health.js";
import { operations } from "./operations.js";
import { origins } from "./origins.js";
import { jsonObjectSchema, jsonSchema } from "./request.js";
import { statuses } from "./status.js";

export const timeSchema = z.string().meta({ format: "date-time" });
const changesSchema = z.record(z.string(), z.number()).describe("Counts by Pulumi's operation names");

export const countsSchema = z.object({
  kind: z
    .enum(["planned", "applied", "found"])
    .describe("`planned` has not happened, and `found` had happened in the cloud without Stackyard"),
  resources: z.partialRecord(z.enum(effects), z.number()).describe("`retain` and `forget` leave it in its cloud"),
});

const progressSchema = z.object({
  percent: z.number().describe("Never falls, and is 100 only on success"),
  phase: z.string(),
  done: z.number(),
  total: z.number().nullable().describe("Null when there is no preview or earlier run to tell"),
  current: z.string().nullable(),
});
export type Progress = z.infer<typeof progressSchema>;

const failureSchema = z.object({
  code: z.string(),
  message: z.string(),
  resources: z.array(z.object({ urn: z.string(), message: z.string() })),
});
export type Failure = z.infer<typeof failureSchema>;

const stepSchema = z.object({
  name: z.string(),
  status: z.enum(["running", "succeeded", "failed", "cancelled", "skipped"]),
  attempts: z.number(),
  retries: z.number().optional().describe("How many of its attempts followed one that had failed"),
  note: z.string().optional().describe("What `cancel` or `cleanup` did. Absent if it found nothing to do"),
  changes: changesSchema,
  startedAt: timeSchema,
  finishedAt: timeSchema.nullable(),
});
export type Step = z.infer<typeof stepSchema>;

const deploymentHookSchema = z.object({
  ...hookFields.shape,
  status: z
    .enum(["planned", "running", "succeeded", "failed", "interrupted", "cancelled", "skipped"])
    .describe("A preview's hooks stay `planned`. One that a crash has cut off is `interrupted`"),
  reason: z.string().nullable().describe("Why it failed or was skipped"),
  attempts: z.number(),
  startedAt: timeSchema.nullable(),
  finishedAt: timeSchema.nullable(),
});
export type DeploymentHook = z.infer<typeof deploymentHookSchema>;

export const resourceDiffSchema = z.object({
  urn: z.string(),
  type: z.string(),
  name: z.string(),
  op: z.string(),
  destructive: z.boolean().describe("A delete or a replace"),
  retained: z.boolean().optional().describe("The resource that it drops stays in its cloud"),
  properties: z.array(
    z.object({ path: z.string(), before: jsonSchema.optional(), after: jsonSchema.optional(), replaces: z.boolean() }),
  ),
});
export type ResourceDiff = z.infer<typeof resourceDiffSchema>;

const approvalSchema = z.object({
  digest: z.string().describe("Identifies the changes that are up for approval"),
  round: z.number().describe("Above 1 when the changes differed from those approved before"),
  previews: z.number().describe("How many previews had run when it was asked for"),
  expiresAt: timeSchema,
  decision: z.enum(["approved", "rejected"]).nullable(),
  decidedBy: z.string().nullable(),
  decidedAt: timeSchema.nullable(),
  comment: z.string().nullable(),
  needed: z.number().describe("How many different people must approve"),
  approvedBy: z.array(
    z.object({
      name: z.string(),
      owner: z.string().optional().describe("Who answers for it"),
      kind: z.enum(["token", "person", "job", "system"]).optional(),
      tokenId: z.string().optional(),
      ownerId: z.string().describe("The same for all of one person's sessions and tokens"),
      at: timeSchema,
      comment: z.string().nullable(),
    }),
  ),
});
export type Approval = z.infer<typeof approvalSchema>;

export const orphanSchema = z.object({
  project: z.string(),
  stack: z.string(),
  urn: z.string(),
  type: z.string(),
  deploymentId: z.string(),
  foundAt: timeSchema,
});
export type Orphan = z.infer<typeof orphanSchema>;

export const violationSchema = z.object({
  policy: z.string(),
  level: z.enum(violationLevels),
  urn: z.string().nullable().describe("Null if it is about the whole stack"),
  message: z.string(),
});
export type Violation = z.infer<typeof violationSchema>;

export const waitSchema = z.object({ reason: z.string(), until: timeSchema });
export type Wait = z.infer<typeof waitSchema>;

export const overrideSchema = z.object({
  by: z.string(),
  reason: z.string(),
  at: timeSchema,
  passesUpstreams: z.boolean().optional().describe("The deployment does not wait for work on its upstreams either"),
});
export type Override = z.infer<typeof overrideSchema>;

export const deploymentSchema = z.object({
  id: z.string(),
  project: z.string(),
  stack: z.string(),
  sequence: z.number().describe("The order in which the stack accepted it"),
  operation: z.enum(operations),
  title: z.string().describe("What people call it, such as Rollback or Drift check"),
  status: z.enum(statuses),
  stopping: z.enum(["cancel", "force"]).nullable().describe("It has been told to stop, and has not ended yet"),
  source: z.enum(origins),
  requestedBy: z.string(),
  message: z.string().nullable(),
  program: z.string().nullable(),
  programDigest: z.string().nullable(),
  version: z.string().nullable().describe("The version that it runs. While it is queued, the one that it expects to"),
  request: jsonObjectSchema.nullable().describe("What was asked for, with secrets masked; left out of lists"),
  applied: z
    .boolean()
    .describe(
      "Whether an up or a state edit got as far as applying. Only then does the stack remember an up's request",
    ),
  progress: progressSchema,
  changes: changesSchema,
  counts: countsSchema.describe("Of the resources in `diff` or `drift`. Lists have it too"),
  outputs: jsonObjectSchema.nullable(),
  error: failureSchema.nullable(),
  cause: z.string().nullable().describe("If it failed: the same for errors that differ only in names, IDs and times"),
  steps: z.array(stepSchema),
  hooks: z.array(deploymentHookSchema).describe("In the order in which they run. Empty until it starts"),
  possibleOrphans: z.array(z.object({ urn: z.string(), type: z.string() })),
  diff: z
    .array(resourceDiffSchema)
    .nullable()
    .describe("What it changed. If it applied nothing, what its last preview found. Left out of lists"),
  violations: z.array(violationSchema),
  wait: waitSchema.nullable().describe("The window or freeze that keeps it queued"),
  override: overrideSchema.nullable().describe("Who let it pass a window or a freeze"),
  approval: approvalSchema.nullable(),
  drift: z.object({ detected: z.boolean(), resources: z.array(resourceDiffSchema) }).nullable(),
  health: z.object({ verdict: z.string(), objects: z.array(objectHealthSchema) }).nullable(),
  checks: z.array(checkStateSchema).describe("If it succeeded, later measurements keep them up to date"),
  rollbackId: z.string().nullable().describe("The rollback that its failure queued"),
  repairId: z.string().nullable().describe("The repair that its drift queued"),
  rolloutId: z.string().nullable(),
  pool: z.string().nullable().describe("Null until it starts"),
  worker: z.string().nullable().describe("The host name of the worker that started its last engine"),
  createdAt: timeSchema,
  startedAt: timeSchema.nullable(),
  finishedAt: timeSchema.nullable(),
  temporalUrl: z.string().nullable(),
});
export type Deployment = z.infer<typeof deploymentSchema>;

export const logLinesSchema = z.object({
  items: z.array(z.object({ number: z.number(), text: z.string().describe("Cut after 10,000 characters") })),
  next: z.string().nullable().describe("The `from` of the next page"),
  total: z.number().describe("How many lines the whole log has so far"),
  pruned: z.boolean().describe("The log is past the retention time"),
});
export type LogLines = z.infer<typeof logLinesSchema>;

export interface ResourceEvent {
  urn: string;
  type: string;
  name: string;
  op: string;
  status: "started" | "succeeded" | "failed";
  /** It is a component, which only groups other resources and does not exist in a cloud. */
  component?: true;
  /** The delete only takes it out of the state, because of `retainOnDelete`. */
  retained?: true;
}

export type EventBody =
  | { type: "status"; data: { status: Deployment["status"] } }
  | { type: "step"; data: Step }
  | { type: "progress"; data: Progress }
  | { type: "resource"; data: ResourceEvent }
  /** `notice` marks a line of Stackyard's own. */
  | { type: "log"; data: { text: string; notice?: true } };

export type DeploymentEvent = EventBody & { seq: number; time: string };

export interface Page<T> {
  items: T[];
  /** The cursor of the next page. Null on the last one. */
  next: string | null;
}

/** Which page of a list to read. */
export interface Paging {
  cursor?: string;
  limit: number;
}
