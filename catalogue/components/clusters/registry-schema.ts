import { z } from "zod";
import { kubeconfigProblem } from "../../../kubernetes/kubeconfig.js";
import { rules } from "../common/fields.js";
import { clusterKey, placeSchema, stackSchema } from "./schema.js";

const entrySchema = z
  .object({
    provider: placeSchema.describe("Any name that tenants will ask for, such as gcp or on-prem"),
    region: placeSchema.describe("Such as europe-west1"),
    secret: z.string().min(1).optional().describe("The name of the request's secret that holds the kubeconfig"),
    stack: stackSchema.optional().describe("In place of `secret`: a stack with the secret output `kubeconfig`"),
    context: z.string().min(1).optional().describe("The context to publish. Default: the current one"),
  })
  .refine((entry) => !entry.secret !== !entry.stack, {
    path: ["secret"],
    error: "give exactly one of secret and stack",
  });

export const registrySchema = z.object({
  clusters: z
    .array(entrySchema)
    .min(1)
    .superRefine(
      rules((entries, refuse) => {
        const keys = entries.map(clusterKey);
        for (const [index, key] of keys.entries()) {
          if (keys.indexOf(key) < index) refuse([index], `${key} is listed twice`);
        }
      }),
    )
    .describe("The clusters on offer"),
});

export type RegistryInputs = z.output<typeof registrySchema>;

export const registrySecretsSchema = z
  .record(
    z.string(),
    z.string().superRefine((text, context) => {
      const problem = kubeconfigProblem(text, { anyContext: true });
      if (problem) context.addIssue({ code: "custom", message: problem });
    }),
  )
  .describe("Kubeconfigs, by the names that `clusters` uses");
