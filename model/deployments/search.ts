import { z } from "zod";
import { causeSchema } from "../failures/failures.js";
import { operations } from "./operations.js";
import { nameSchema, textSchema } from "./request.js";
import { statuses } from "./status.js";

/** The filters of a list of deployments. */
export const deploymentSearchSchema = z
  .strictObject({
    project: nameSchema,
    stack: nameSchema,
    status: z.enum(statuses),
    operation: z.enum(operations),
    since: z.iso.datetime({ offset: true }).describe("Requested at this time or later"),
    until: z.iso.datetime({ offset: true }).describe("Requested before this time"),
    actor: textSchema.min(1).max(500).describe("Who requested it, as `requestedBy` names them"),
    error: textSchema.min(1).max(500).describe("A part of its error's code or message, in any case"),
    cause: causeSchema.describe("It failed with this cause"),
  })
  .partial();
export type DeploymentSearch = z.infer<typeof deploymentSearchSchema>;
