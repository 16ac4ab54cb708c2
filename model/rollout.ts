import { z } from "zod";
import { resourceDiffSchema, timeSchema } from "./deployment.js";
import { healthOptionsSchema, jsonObjectSchema, nameSchema, textSchema } from "./request.js";

const waveSchema = z.union([z.number().int().positive(), z.string().regex(/^(100|[1-9]\d?)%$/)], {
  error: 'a wave is a number of stacks or a percentage, such as 1 or "10%"',
});

const planShape = {
  operation: z.enum(["up", "destroy"]).default("up"),
  selector: textSchema.optional().describe("Labels, such as tier=free,region!=eu"),
  project: nameSchema.optional(),
  waves: z.array(waveSchema).min(1).max(100).default(["100%"]).describe("How much of the fleet is done after each"),
  maxParallel: z.number().int().min(1).max(500).default(10),
  maxFailures: z.number().int().min(0).default(0).describe("One more failure than this halts the rollout"),
  soakSeconds: z.number().min(0).max(604_800).default(0).describe("The wait between waves"),
  approveWaves: z.boolean().default(false).describe("Wait for approval before each wave after the first"),
  dryRun: z.boolean().default(false),
  message: textSchema.max(1000).optional(),
  allowDeletes: z.boolean().optional(),
  rollbackOnFailure: z.boolean().optional(),
  health: healthOptionsSchema.optional(),
};

export const rolloutRequestSchema = z
  .strictObject({ ...planShape, set: jsonObjectSchema.optional().describe("A merge patch of each stack's inputs") })
  .refine((request) => request.selector !== undefined || request.project !== undefined, {
    error: "give a selector or a project, so that no rollout reaches every stack by accident",
  })
  .refine((request) => request.operation === "up" || (!request.set && !request.dryRun), {
    error: "set and dryRun go with up",
  });
export type RolloutRequest = z.input<typeof rolloutRequestSchema>;
export type RolloutPlan = z.infer<z.ZodObject<typeof planShape>>;

export const rolloutActions = ["pause", "resume", "approve", "cancel", "retry", "rollback"] as const;
export type RolloutAction = (typeof rolloutActions)[number];

const rolloutStatuses = [
  ...(["running", "soaking", "awaiting_approval", "paused", "halted"] as const),
  ...(["succeeded", "failed", "cancelled"] as const),
];
export type RolloutStatus = (typeof rolloutStatuses)[number];

export const memberStatuses = ["pending", "running", "succeeded", "failed", "skipped"] as const;
export type MemberStatus = (typeof memberStatuses)[number];

const countsSchema = z.record(z.enum(memberStatuses), z.number());
export type MemberCounts = z.infer<typeof countsSchema>;

export const rolloutSchema = z.object({
  id: z.string(),
  status: z.enum(rolloutStatuses),
  reason: z.string().nullable().describe("Why it halted or failed"),
  plan: z.object(planShape),
  waves: z.array(countsSchema),
  counts: countsSchema,
  soakUntil: timeSchema.nullable(),
  rollbackOf: z.string().nullable(),
  requestedBy: z.string(),
  createdAt: timeSchema,
  finishedAt: timeSchema.nullable(),
});
export type Rollout = z.infer<typeof rolloutSchema>;

export const rolloutMemberSchema = z.object({
  project: z.string(),
  stack: z.string(),
  wave: z.number(),
  status: z.enum(memberStatuses),
  deploymentId: z.string().nullable(),
  error: z.string().nullable(),
});
export type RolloutMember = z.infer<typeof rolloutMemberSchema>;

export const changeGroupSchema = z.object({
  stacks: z.array(z.string()),
  diff: z.array(resourceDiffSchema).describe("The changes of the group's first stack"),
});
export type ChangeGroup = z.infer<typeof changeGroupSchema>;

/** How many stacks are done after each wave. Waves that would be empty are dropped, and the last takes the rest. */
export function waveEnds(waves: RolloutPlan["waves"], total: number): number[] {
  const ends: number[] = [];
  for (const wave of [...waves, total]) {
    const end = Math.min(total, typeof wave === "number" ? wave : Math.ceil((total * parseInt(wave, 10)) / 100));
    if (end > (ends.at(-1) ?? 0)) ends.push(end);
  }
  return ends;
}
