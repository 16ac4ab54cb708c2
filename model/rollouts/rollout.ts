import { z } from "zod";
import { overrideSchema, resourceDiffSchema, timeSchema, waitSchema } from "../deployments/deployment.js";
import { traitsOf } from "../deployments/operations.js";
import {
  atMostEntries,
  idSchema,
  deploymentRequestSchema,
  healthOptionsSchema,
  jsonObjectSchema,
  labelKeySchema,
  nameSchema,
  revisionSchema,
  stackIdSchema,
  textSchema,
  versionOfShape,
  versionRefSchema,
  type Change,
  type LabelPatch,
} from "../deployments/request.js";
import { hookFields } from "../hooks/hook.js";
import { limits } from "../limits.js";
import { reasonSchema } from "../windows/windows.js";
import { waveSchema } from "./waves.js";

export const planShape = {
  operation: z.enum(["up", "destroy", "refresh", "detect-drift"]).default("up"),
  selector: textSchema.optional().describe("Labels, such as tier=free,region!=eu"),
  project: nameSchema.optional(),
  program: nameSchema.optional().describe("Only the stacks that run this program"),
  stale: z.boolean().optional().describe("Only the stale stacks, and then those that this makes stale"),
  version: versionRefSchema.optional(),
  promote: z.boolean().optional().describe("Make the version the current one, if the rollout succeeds"),
  waves: z
    .array(waveSchema)
    .min(1)
    .max(100)
    .default(["100%"])
    .describe("How much of the fleet is done after each, or a selector of its stacks"),
  by: labelKeySchema.optional().describe("Waves count this label's values, so that a tenant's stacks go together"),
  maxParallel: z.number().int().min(1).max(500).default(10),
  maxFailures: z.number().int().min(0).default(0).describe("One more failure than this halts the rollout"),
  onFailure: z
    .enum(["halt", "rollback"])
    .optional()
    .describe("What follows too many failures, or a failed check. Default: halt"),
  soakSeconds: z
    .number()
    .min(0)
    .max(604_800)
    .default(0)
    .describe("The wait between waves, and after the last if it has checks"),
  approveWaves: z.boolean().default(false).describe("Wait for approval before each wave after the first"),
  dryRun: z.boolean().default(false),
  message: textSchema.max(1000).optional(),
  allowDeletes: z.boolean().optional(),
  rollbackOnFailure: z.boolean().optional(),
  health: healthOptionsSchema.optional(),
  checks: z.boolean().optional().describe("false skips the checks that the version declares"),
  override: reasonSchema.optional().describe("Why it passes windows and freezes. Needs the scope approve"),
};

/** What a rollout changes on each of its stacks, besides the version. */
const changeShape = deploymentRequestSchema.pick({
  set: true,
  secrets: true,
  config: true,
  setConfig: true,
  profiles: true,
}).shape;
export type RolloutChange = z.infer<z.ZodObject<typeof changeShape>>;

export const shownChangeSchema = z
  .object({
    inputs: jsonObjectSchema,
    secrets: jsonObjectSchema,
    config: jsonObjectSchema,
    profiles: z.array(z.string()).nullable(),
  })
  .describe("The values that it sets on every stack, with secrets masked. A value of null is removed");
export type ShownChange = z.infer<typeof shownChangeSchema>;

/** How a request names or counts its stacks, so that no other can join them. */
const choiceShape = {
  stacks: z.array(stackIdSchema).min(1).max(limits.tenants).optional().describe("Only these"),
  revisions: z
    .record(stackIdSchema, revisionSchema)
    .refine(...atMostEntries(limits.tenants))
    .optional()
    .describe("The stacks that were shown, each with its `revision`. No other joins them"),
  destroyCount: z.number().int().min(0).optional().describe("How many stacks it is meant to destroy"),
  ifVersions: z
    .record(nameSchema, versionRefSchema)
    .refine(...atMostEntries(limits.entries))
    .optional()
    .describe("By program, the version that was shown. The request is refused if it would now ship another"),
};
export type StackChoice = z.infer<z.ZodObject<typeof choiceShape>>;

export function splitRolloutRequest(request: RolloutPlan & RolloutChange & StackChoice): {
  plan: RolloutPlan;
  change: RolloutChange;
  choice: StackChoice;
} {
  const { set, secrets, config, setConfig, profiles, stacks, revisions, destroyCount, ifVersions, ...plan } = request;
  const choice = { stacks, revisions, destroyCount, ifVersions };
  return { plan, choice, change: { set, secrets, config, setConfig, profiles } };
}

/** Ships a dry run: its stacks, versions and values. What is not given here is as the dry run had it. */
export const shipRequestSchema = z.strictObject({
  from: idSchema.describe("The ID of a dry run"),
  waves: planShape.waves.unwrap().optional(),
  by: planShape.by,
  maxParallel: planShape.maxParallel.unwrap().optional(),
  maxFailures: planShape.maxFailures.unwrap().optional(),
  onFailure: planShape.onFailure,
  soakSeconds: planShape.soakSeconds.unwrap().optional(),
  approveWaves: planShape.approveWaves.unwrap().optional(),
  message: planShape.message,
  override: planShape.override,
});
export type ShipRequest = z.infer<typeof shipRequestSchema>;

export const rolloutRequestSchema = z
  .strictObject({ ...planShape, ...changeShape, ...choiceShape, ...versionOfShape })
  .refine((request) => hasScope(request) || request.stale || namesVersion(request) || request.stacks !== undefined, {
    path: ["selector"],
    error:
      "give a selector, a project or a program, or a list of stacks, so that no rollout reaches every stack by accident",
  })
  .refine((request) => request.operation === "up" || !setsValues(request), {
    error: "set, secrets, config, setConfig and profiles go with up",
  })
  .refine((request) => !request.dryRun || traitsOf(request.operation).changesResources, {
    error: "dryRun goes with up and destroy",
  })
  .refine((request) => request.operation === "up" || !namesVersion(request), { error: "version goes with up" })
  .refine((request) => request.operation === "up" || request.onFailure !== "rollback", {
    path: ["onFailure"],
    error: "only an up can be rolled back",
  })
  .refine(
    (request) => !request.stale || (request.operation === "up" && !namesVersion(request) && !setsValues(request)),
    {
      error: "stale goes with up, and changes no version and no values",
    },
  )
  .refine((request) => !request.promote || namesVersion(request), {
    path: ["version"],
    error: "name the version to promote",
  });

function namesVersion({ version, versionOf }: { version?: string; versionOf?: string }): boolean {
  return version !== undefined || versionOf !== undefined;
}

/** A plan as it is shown. Only a retry has the last two fields: see model/failures/retry.ts. */
export const planSchema = z.object({
  ...planShape,
  failed: z.literal(true).optional().describe("It retries failed updates"),
  cause: z.string().optional().describe("Only those of this cause"),
});

export type RolloutRequest = z.input<typeof rolloutRequestSchema>;
export type ParsedRolloutRequest = z.output<typeof rolloutRequestSchema>;
export type RolloutPlan = z.infer<typeof planSchema> & {
  /** It applies a list that was checked as a signup, so that scope is enough for it. No request can set this. */
  signup?: true;
};

function setsValues(request: RolloutPlan & RolloutChange): boolean {
  return Object.values(splitRolloutRequest(request).change).some(Boolean);
}

/** Whether the plan says which stacks it is for. */
export function hasScope(plan: { selector?: string; project?: string; program?: string }): boolean {
  return plan.selector !== undefined || plan.project !== undefined || plan.program !== undefined;
}

export const rolloutActions = ["pause", "resume", "approve", "cancel", "retry", "rollback"] as const;
export type RolloutAction = (typeof rolloutActions)[number];

const offerSchema = z.object({
  action: z.enum(rolloutActions),
  effect: z.string().describe("What it would do, as sentences"),
  wave: z.number().optional().describe("The wave that `approve` would start"),
});
export type RolloutOffer = z.infer<typeof offerSchema>;

/** What the caller was shown. The action is refused if that is no longer so. */
export const steeringSchema = z.object({
  wave: z.number().int().min(1).optional().describe("For approve: the wave that is meant"),
  stackCount: z.number().int().min(0).optional().describe("For rollback: how many stacks the rollout has changed"),
});
export type Steering = z.infer<typeof steeringSchema>;

export const rolloutStatuses = [
  "running",
  "soaking",
  "awaiting_approval",
  "paused",
  "halted",
  "succeeded",
  "failed",
  "cancelled",
] as const;
export type RolloutStatus = (typeof rolloutStatuses)[number];

export const memberStatuses = ["pending", "running", "succeeded", "failed", "skipped"] as const;
export type MemberStatus = (typeof memberStatuses)[number];

const countsSchema = z.record(z.enum(memberStatuses), z.number());
export type MemberCounts = z.infer<typeof countsSchema>;

const waveApprovalSchema = z.object({
  wave: z.number().describe("The wave that was allowed to start"),
  by: z.string(),
  at: timeSchema,
});
export type WaveApproval = z.infer<typeof waveApprovalSchema>;

export const rolloutSchema = z.object({
  id: z.string(),
  title: z.string().describe("Such as: Deploy v2.3 to 7 stacks"),
  status: z.enum(rolloutStatuses),
  reason: z.string().nullable().describe("Why it halted or failed"),
  plan: planSchema,
  version: z.string().nullable().describe("The version that it ships, if that is the same for all its stacks"),
  versions: z.record(z.string(), z.string()).describe("By program, the version that it ships"),
  change: shownChangeSchema.nullable().describe("The values that it sets, with secrets masked. Null in a list"),
  warnings: z.array(z.string()).describe("Such as that its version is blocked"),
  offers: z.array(offerSchema).describe("The actions that make sense now, whatever the caller's rights"),
  waves: z.array(countsSchema),
  counts: countsSchema,
  approvals: z.array(waveApprovalSchema),
  waitingFor: z
    .array(z.string())
    .describe("Up to ten of its stacks that wait for a person or other work, each with why"),
  wait: waitSchema.nullable().describe("The first end of a freeze, or opening of a window, that it waits for"),
  override: overrideSchema.nullable(),
  soakUntil: timeSchema.nullable(),
  rollbackOf: z.string().nullable(),
  rollbackDue: z.boolean().describe("It has stopped, and may roll itself back when its running deployments have ended"),
  rolledBackBy: z.string().nullable(),
  from: z.string().nullable().describe("The dry run that it ships"),
  after: z.string().nullable().describe("The rollout that must succeed before this one starts"),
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
  notBefore: timeSchema.nullable().describe("It waits for its window until then"),
});
export type RolloutMember = z.infer<typeof rolloutMemberSchema>;

export const rolloutMapSchema = z.object({
  waves: z
    .array(z.string())
    .describe("A letter for each stack, in order: p pending, r running, s succeeded, f failed, k skipped"),
  stacks: z.array(z.string()).optional().describe("Their IDs, in the same order"),
});
export type RolloutMap = z.infer<typeof rolloutMapSchema>;

export const changeGroupSchema = z.object({
  stacks: z.array(z.string()),
  diff: z.array(resourceDiffSchema).describe("The changes of the group's first stack"),
  hooks: z.array(hookFields).describe("The hooks that would run on each of its stacks"),
  changingUpstreams: z
    .array(z.string())
    .describe(
      "These stacks of the dry run may get other outputs first, so there may be more changes than `diff` shows",
    ),
});
export type ChangeGroup = z.infer<typeof changeGroupSchema>;

/** What one member's deployment asks for. */
export interface MemberChange extends Change {
  labels?: LabelPatch;
  /** The stack is new. */
  mayCreate?: boolean;
  /** The pool that the stack must run in. */
  pool?: string;
}
