// What a rollout, or its rollback, would do. People are shown this before they confirm.
import { z } from "zod";
import { waitSchema } from "../deployments/deployment.js";
import { differenceSchema } from "../stacks/comparison.js";
import { planSchema, shownChangeSchema } from "./rollout.js";

const leftOutSchema = z.array(z.object({ stack: z.string(), reason: z.string() }));
const versionsSchema = z.record(z.string(), z.string());

export const rolloutProposalSchema = z.object({
  title: z.string(),
  plan: planSchema,
  versions: versionsSchema.describe("By program, the version that it would ship"),
  change: shownChangeSchema,
  stacks: z
    .array(
      z.object({
        stack: z.string(),
        wave: z.number(),
        resources: z.number().describe("How many its destroy would affect. 0 for other operations"),
        retained: z.number().describe("How many of those its destroy would leave in their cloud"),
        unchanged: z.boolean().describe("It would keep its code and values. With `stale`, it is not stale yet"),
        refusal: z.string().nullable().describe("Why its destroy would fail, as things stand"),
      }),
    )
    .describe("In order"),
  leftOut: leftOutSchema.describe("They match, but are pinned to another version, or cannot be retried"),
  warnings: z.array(z.string()),
  wait: waitSchema.nullable().describe("The freeze that it would wait for"),
  confirmation: z
    .object({
      stacks: z.array(z.string()).optional(),
      revisions: z.record(z.string(), z.string()).optional(),
      deployments: z.array(z.string()).optional(),
      ifVersions: versionsSchema.optional(),
    })
    .describe("Add these fields to the request, so that it starts only what was shown"),
});
export type RolloutProposal = z.infer<typeof rolloutProposalSchema>;

export const rolloutRollbackSchema = z.object({
  title: z.string(),
  groups: z
    .array(z.object({ program: z.string(), stacks: z.array(z.string()), differences: z.array(differenceSchema) }))
    .describe("The stacks that would go back, grouped by identical changes, the largest group first"),
  leftOut: leftOutSchema.describe("The rollout has changed them, but they cannot go back"),
  promotes: versionsSchema.describe("By program, the version that would become the current one again"),
  confirmation: z.object({ stackCount: z.number() }).describe("Send this with the rollback"),
});
export type RolloutRollback = z.infer<typeof rolloutRollbackSchema>;
