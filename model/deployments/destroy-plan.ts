// What a destroy would do. A confirmation shows it, and sends its digest back.
import { z } from "zod";
import { hookFields } from "../hooks/hook.js";
import { countsSchema, resourceDiffSchema } from "./deployment.js";

export const refusalSchema = z
  .object({ code: z.string(), message: z.string() })
  .nullable()
  .describe("Why the caller's request would be refused now");

export const destroyPlanSchema = z.object({
  revision: z.string().describe("Send it as `ifRevision`"),
  digest: z.string().describe("Send it as `ifPlan`"),
  resources: z.array(resourceDiffSchema.extend({ id: z.string().nullable(), protect: z.boolean() })),
  counts: countsSchema,
  hooks: z.array(hookFields).describe("The hooks that would run first"),
  outdated: z.boolean().describe("The state may have changed, and has not been read again yet"),
  refusal: refusalSchema,
});
export type DestroyPlan = z.infer<typeof destroyPlanSchema>;
