// What a rollback of one stack would do. A confirmation shows it, and sends its revision back.
import { z } from "zod";
import { timeSchema } from "../deployments/deployment.js";
import { refusalSchema } from "../deployments/destroy-plan.js";
import { differenceSchema } from "../stacks/comparison.js";

export const rollbackPlanSchema = z.object({
  revision: z.string().describe("Send it as `ifRevision`"),
  target: z
    .object({
      id: z.string(),
      sequence: z.number(),
      title: z.string(),
      requestedBy: z.string(),
      message: z.string().nullable(),
      createdAt: timeSchema,
    })
    .nullable()
    .describe("The up that it goes back to. Null if only its values are still on record"),
  program: z.string().nullable(),
  version: z.string().nullable().describe("The version that the stack would have"),
  differences: z.array(differenceSchema).describe("From what the stack has now, with secrets masked"),
  refusal: refusalSchema,
});
export type RollbackPlan = z.infer<typeof rollbackPlanSchema>;
