// What checks have found, in the forms that users read.
import { z } from "zod";
import { idSchema, nameSchema } from "../deployments/request.js";
import { checkKinds } from "./check.js";

const timeSchema = z.string().meta({ format: "date-time" });

export const outcomes = ["passed", "failed", "inconclusive"] as const;
export type Outcome = (typeof outcomes)[number];

export const triggers = ["up", "rollout", "request", "schedule"] as const;
export type Trigger = (typeof triggers)[number];

const valueSchema = z
  .number()
  .nullable()
  .describe("The HTTP status, the query's result, the exit code, or how many Kubernetes objects are not healthy");

export const measurementSchema = z.object({
  id: z.number().describe("It rises with each measurement"),
  project: z.string(),
  stack: z.string(),
  deploymentId: z.string().describe("The up whose checks these are"),
  check: z.string(),
  kind: z.enum(checkKinds),
  trigger: z.enum(triggers).describe("What asked for it"),
  outcome: z.enum(outcomes),
  value: valueSchema,
  min: z.number().nullable(),
  max: z.number().nullable(),
  sent: z.string().nullable().describe("The URL, query or command as it was sent, with secrets masked"),
  message: z.string(),
  startedAt: timeSchema,
  finishedAt: timeSchema,
});
export type Measurement = z.infer<typeof measurementSchema>;

/** What one try of a check found. */
export type Reading = Pick<Measurement, "outcome" | "message"> & Partial<Pick<Measurement, "value" | "sent">>;

export const measurementFilterSchema = z
  .strictObject({
    check: nameSchema,
    outcome: z.enum(outcomes),
    trigger: z.enum(triggers),
    after: z.coerce.number().int().min(0).describe("Only those with a higher `id`"),
  })
  .partial();
export type MeasurementFilter = z.infer<typeof measurementFilterSchema>;

const checkStatuses = ["pending", "retrying", ...outcomes] as const;
export type CheckStatus = (typeof checkStatuses)[number];

export const checkStateSchema = z.object({
  name: z.string(),
  kind: z.enum(checkKinds),
  status: z.enum(checkStatuses).describe("`pending` has not run. `retrying` has not passed, within its `maxFailures`"),
  value: valueSchema,
  message: z.string().nullable(),
  failures: z.number().describe("Since it last passed"),
  inconclusives: z.number().describe("Since it last passed"),
  measuredAt: timeSchema.nullable().describe("When its last measurement ended"),
  passedAt: timeSchema.nullable().describe("When its last measurement that passed began"),
  dueAt: timeSchema.nullable().describe("When it is measured again, as long as a deployment or a rollout waits for it"),
});
export type CheckState = z.infer<typeof checkStateSchema>;

export const rolloutCheckSchema = z.object({
  name: z.string(),
  kind: z.enum(checkKinds),
  counts: z.record(z.enum(checkStatuses), z.number()).describe("Of the stacks deployed so far"),
  troubles: z
    .array(checkStateSchema.extend({ project: z.string(), stack: z.string(), deploymentId: z.string() }))
    .describe("Up to ten stacks on which it has not passed, the worst first"),
});
export type RolloutCheck = z.infer<typeof rolloutCheckSchema>;

export const checkRequestSchema = z.object({
  deploymentId: idSchema.describe("The stack's last up, whose measurements get the results"),
  checks: z.array(z.string()).describe("Their names. Each gets one measurement with the trigger `request`"),
  after: z.number().describe("The results have a higher `id` than this"),
});
export type CheckRequest = z.infer<typeof checkRequestSchema>;
