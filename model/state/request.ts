// A request to change a stack's state, and nothing in its cloud.
import { z } from "zod";
import {
  idSchema,
  deploymentRequestSchema,
  jsonObjectSchema,
  nameSchema,
  stackIdSchema,
  textSchema,
  urnSchema,
} from "../deployments/request.js";
import { statuses } from "../deployments/status.js";
import { limits } from "../limits.js";
import { STORE_BACKEND } from "./backend.js";

const LONGEST_ID = 4000;

const resourceIdSchema = textSchema.min(1).max(LONGEST_ID);
const existing = {
  urn: urnSchema,
  id: resourceIdSchema.optional().describe("Which one is meant, while a replaced resource still shares the URN"),
};

const stateEditSchema = z.discriminatedUnion("action", [
  z.strictObject({
    action: z.literal("remove"),
    ...existing,
    dependents: z.boolean().optional().describe("Also remove its children, and all that depends on it"),
  }),
  z.strictObject({
    action: z.literal("rename"),
    urn: urnSchema,
    name: textSchema
      .min(1)
      .max(1000)
      .refine((name) => !name.includes("::"), "a name cannot hold ::"),
  }),
  z.strictObject({ action: z.literal("protect"), ...existing }),
  z.strictObject({ action: z.literal("unprotect"), ...existing }),
  z.strictObject({
    action: z.literal("import"),
    urn: urnSchema.describe("The URN that the program will give it"),
    id: resourceIdSchema.describe("Its ID in its cloud"),
    parent: urnSchema.optional().describe("Default: the stack"),
    provider: urnSchema.optional().describe("Default: the stack's default provider of that package"),
    inputs: jsonObjectSchema.optional().describe("For a provider that needs more than the ID to find it"),
  }),
]);
export type StateEdit = z.infer<typeof stateEditSchema>;
export type ImportEdit = Extract<StateEdit, { action: "import" }>;

export const stateEditsSchema = z.array(stateEditSchema).min(1).max(limits.entries);

export const stateRequestSchema = deploymentRequestSchema
  .pick({ message: true, requireApproval: true, ifRevision: true })
  .extend({
    edits: stateEditsSchema.optional().describe("Applied in order, all or none"),
    restore: idSchema.optional().describe("An earlier edit. The state becomes what it was before that"),
    restoreVersion: z
      .number()
      .int()
      .positive()
      .max(limits.stateVersion)
      .optional()
      .describe("A state version in the store"),
    allowDeletes: z.boolean().optional().describe("Restore, though that drops resources that were made since"),
    dryRun: z.boolean().optional().describe("Only show what would change"),
    from: idSchema.optional().describe("A dry run of this edit. Stop if the changes would differ from those it showed"),
  })
  .refine(
    ({ edits, restore, restoreVersion }) =>
      [edits, restore, restoreVersion].filter((given) => given !== undefined).length === 1,
    "give either edits or restore, or else restoreVersion",
  );
export type StateRequest = z.infer<typeof stateRequestSchema>;

export const releaseRequestSchema = deploymentRequestSchema.pick({
  message: true,
  requireApproval: true,
  ifRevision: true,
});
export type ReleaseRequest = z.infer<typeof releaseRequestSchema>;

const backendSchema = textSchema
  .max(2000)
  .refine(
    (text) => text === STORE_BACKEND || /^\w+:\/\//.test(text),
    "must be stackyard, or a URL such as s3://bucket",
  );

export const moveRequestSchema = deploymentRequestSchema.pick({ message: true }).extend({
  to: backendSchema.describe("`stackyard`, the workers' `backendUrl`, or one of their `state.otherBackends`"),
  from: backendSchema.optional().describe("Where the state is, for a stack that Stackyard has not deployed"),
});
export type MoveRequest = z.infer<typeof moveRequestSchema>;

export const groupMoveRequestSchema = moveRequestSchema
  .extend({
    stacks: z.array(stackIdSchema).min(1).max(limits.tenants).optional(),
    selector: textSchema.optional().describe("Labels, such as tier=free,region!=eu"),
    project: nameSchema.optional(),
    together: z.boolean().optional().describe("Also move every stack that references join to these, however many"),
    dryRun: z.boolean().optional().describe("Only list the stacks"),
    digest: idSchema.optional().describe("A dry run's. Refuse if other stacks would move by now"),
  })
  .refine(
    ({ stacks, selector, project }) => (stacks === undefined) === ((selector ?? project) !== undefined),
    "give either stacks, or a selector or a project",
  );
export type GroupMoveRequest = z.infer<typeof groupMoveRequestSchema>;

const moveOutcomeSchema = z.object({
  stack: z.string(),
  id: z.string().nullable().describe("The deployment that moves it"),
  status: z.enum([...statuses, "planned", "refused"]),
  error: z.string().nullable(),
});
export type MoveOutcome = z.infer<typeof moveOutcomeSchema>;

export const groupMoveSchema = z.object({
  items: z.array(moveOutcomeSchema),
  alreadyThere: z.number().describe("How many more stacks need no move"),
  digest: z.string(),
});
export type GroupMove = z.infer<typeof groupMoveSchema>;

export const rekeyRequestSchema = moveRequestSchema.pick({ message: true });
export type RekeyRequest = z.infer<typeof rekeyRequestSchema>;
