import { z } from "zod";
import { clusterSchema, dataKeySchema, labelSchema, objectNameSchema } from "../clusters/schema.js";
import { matching, rules, type Refuse } from "../common/fields.js";

const identity = {
  apiVersion: matching(/^([a-z0-9.-]+\/)?[a-z0-9]+$/, "an apiVersion, such as apps/v1"),
  kind: matching(/^[A-Za-z][A-Za-z0-9-]*$/, "a kind, such as Deployment"),
};

export const manifestSchema = z.looseObject({
  ...identity,
  metadata: z.looseObject({
    name: z.string().min(1),
    namespace: z.string().nullish(),
    annotations: z.record(z.string(), z.string()).nullish(),
  }),
});
export type Manifest = z.output<typeof manifestSchema>;

export const overrideSchema = z.object({
  ...identity,
  metadata: z.looseObject({ name: z.string().min(1) }),
  update: z
    .record(z.string(), z.unknown())
    .describe("Merged into the object. Lists merge by position; null removes a key"),
});
export type Override = z.output<typeof overrideSchema>;

const manifestsEntry = z
  .object({
    url: z
      .url({ protocol: /^https?$/ })
      .optional()
      .describe("Where to download manifests"),
    sha256: matching(/^[0-9a-fA-F]{64}$/, "64 hexadecimal digits")
      .optional()
      .describe("The download's checksum"),
    yaml: z.string().min(1).optional().describe("Manifests as text"),
    objects: z.array(manifestSchema).min(1).optional().describe("Manifests as data"),
  })
  .refine(
    (given) => [given.url, given.yaml, given.objects].filter(Boolean).length === 1,
    "give exactly one of url, yaml and objects",
  )
  .refine((given) => !given.url === !given.sha256, { path: ["sha256"], error: "a url and its sha256 go together" });
export type ManifestsEntry = z.output<typeof manifestsEntry>;

const component = z.object({
  manifests: z.array(manifestsEntry).min(1).describe("Each is a URL, YAML text or a list of objects"),
  enabled: z.boolean().default(true),
  ifServed: z.object(identity).optional().describe("Install only when the cluster serves this kind"),
  unlessServed: z.object(identity).optional().describe("Install only when it does not: for a legacy variant"),
  after: z.array(labelSchema).default([]).describe("Components that must be ready first"),
  overrideConfigMap: z
    .object({ name: objectNameSchema, optional: z.boolean().default(true) })
    .optional()
    .describe("A ConfigMap in the namespace, whose key `override` holds overrides as YAML documents"),
  overrides: z.array(overrideSchema).default([]).describe("Applied after the ConfigMap's. Later ones win"),
});
export type Component = z.output<typeof component>;

/** The fields that a named secret and a setting share. */
const placed = {
  targets: z
    .array(
      z.object({
        name: objectNameSchema,
        key: dataKeySchema.optional().describe("Default: the value's own name"),
        namespace: labelSchema.optional(),
      }),
    )
    .min(1)
    .describe("The objects that get the value. One that no manifest defines is made"),
  component: labelSchema.optional().describe("Needed only when this component is installed"),
};

const namedSecret = z.object({
  ...placed,
  length: z.int().min(16).max(256).default(32).describe("Of a generated value, in letters and digits"),
  generate: z.boolean().default(true).describe("When false, a value that is neither supplied nor live is an error"),
  preferLive: z
    .boolean()
    .default(false)
    .describe("Put the live value before a supplied one, as a database's password needs"),
});
export type NamedSecret = z.output<typeof namedSecret>;

const setting = z.object({
  ...placed,
  value: z.string().optional().describe("Wins over the operator's ConfigMap"),
  default: z.string().optional().describe("Without one, the setting is required"),
});

const installFields = z.object({
  cluster: clusterSchema,
  namespace: labelSchema.describe("For objects that name none. It is made if need be, and never deleted"),
  components: z.record(labelSchema, component).describe("The product's parts, by name"),
  namedSecrets: z
    .record(dataKeySchema, namedSecret)
    .default({})
    .describe("Values for Secrets: supplied, else live, else generated"),
  settings: z.record(dataKeySchema, setting).default({}).describe("Values for ConfigMaps"),
  operator: z
    .object({ secret: objectNameSchema.optional(), configMap: objectNameSchema.optional() })
    .default({})
    .describe("A Secret and a ConfigMap in the namespace that supply values by name"),
});

export type InstallInputs = z.output<typeof installFields>;

export const installSchema = installFields.superRefine(
  rules((inputs, refuse) => {
    checkComponents(inputs, refuse);
    checkTargets(inputs, "namedSecrets", refuse);
    checkTargets(inputs, "settings", refuse);
  }),
);

/** Every component that `name` comes after, directly or through others, whether or not they are installed. */
export function componentsBefore(name: string, { components }: InstallInputs): Set<string> {
  const before = new Set(components[name]?.after);
  // A loop over a Set also visits the items that are added on the way.
  for (const earlier of before) {
    for (const next of components[earlier]?.after ?? []) before.add(next);
  }
  return before;
}

function checkComponents(inputs: InstallInputs, refuse: Refuse): void {
  const components = Object.entries(inputs.components);
  if (components.length === 0) refuse(["components"], "must have at least one component");
  for (const [name, { after }] of components) {
    const path = ["components", name, "after"];
    if (componentsBefore(name, inputs).has(name)) refuse(path, "leads back to this component");
    for (const other of after) {
      if (!Object.hasOwn(inputs.components, other)) refuse(path, `no component ${other}`);
    }
  }
}

function checkTargets(inputs: InstallInputs, field: "namedSecrets" | "settings", refuse: Refuse): void {
  const values: Record<string, Pick<NamedSecret, "targets" | "component">> = inputs[field];
  const taken = new Set<string>();
  for (const [name, { targets, component }] of Object.entries(values)) {
    if (component && !Object.hasOwn(inputs.components, component)) {
      refuse([field, name, "component"], `no component ${component}`);
    }
    for (const [index, target] of targets.entries()) {
      const place = `${target.namespace ?? inputs.namespace}/${target.name}, key ${target.key ?? name}`;
      if (taken.has(place)) refuse([field, name, "targets", index], `${place} is a target twice`);
      taken.add(place);
    }
  }
}

export const installSecretsSchema = z
  .record(dataKeySchema, z.string().min(1))
  .describe("Supplied values, by their names in `namedSecrets`");
