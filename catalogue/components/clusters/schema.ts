import { z } from "zod";
import { matching, rules } from "../common/fields.js";

const name = "[A-Za-z0-9][A-Za-z0-9._-]{0,99}";

/** A provider or a region. It cannot hold a "/", so two different pairs never have the same `clusterKey`. */
export const placeSchema = matching(/^[A-Za-z0-9][A-Za-z0-9_-]{0,62}$/, "letters, digits, - and _");

export const stackSchema = matching(
  new RegExp(`^(${name}/){1,2}${name}$`),
  "project/stack or organization/project/stack",
);

/** Which cluster a program deploys to. There is no default: a program never guesses. */
export const clusterSchema = z
  .object({
    stack: stackSchema
      .optional()
      .describe("A cluster-registry stack, or a stack with the secret output `kubeconfig`, as project/stack"),
    provider: placeSchema.optional().describe("With `region`, picks a cluster from a registry stack"),
    region: placeSchema.optional().describe("With `provider`, picks a cluster from a registry stack"),
    profile: matching(new RegExp(`^${name}$`), "a profile's name")
      .optional()
      .describe("In place of `stack`: a Kubernetes profile, which the request must name too"),
  })
  .superRefine(
    rules(({ stack, provider, region, profile }, refuse) => {
      if (Boolean(stack) === Boolean(profile)) refuse(["stack"], "give exactly one of stack and profile");
      if (provider && !region) refuse(["region"], "is needed with provider");
      if (region && !provider) refuse(["provider"], "is needed with region");
      if (profile && provider) refuse(["provider"], "picks from a registry stack, so it needs stack");
    }),
  )
  .describe("The cluster to deploy to");

export type ClusterChoice = z.output<typeof clusterSchema>;

/** A cluster's key in a registry's `kubeconfigs` output. */
export function clusterKey(place: { provider: string; region: string }): string {
  return `${place.provider}/${place.region}`.toLowerCase();
}

/** An RFC 1123 label, as Kubernetes wants for a namespace. */
export const labelSchema = matching(
  /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/,
  "1 to 63 lower-case letters, digits and inner hyphens",
);

/** A key of a Secret or a ConfigMap. */
export const dataKeySchema = matching(/^[A-Za-z0-9._-]{1,253}$/, "letters, digits, -, _ and .");

/** The name of most other objects: an RFC 1123 subdomain. */
export const objectNameSchema = z
  .string()
  .max(253)
  .regex(/^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/, "must be a lower-case DNS name");
