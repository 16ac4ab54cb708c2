import { z } from "zod";
import { clusterSchema, labelSchema, objectNameSchema } from "../clusters/schema.js";
import { matching, port, rules, variableName, type Refuse } from "../common/fields.js";

const quantity = z.union([
  matching(/^\d+(\.\d+)?([mkMGTPE]|[KMGTPE]i)?$/, "a quantity, such as 250m or 512Mi"),
  z.number().positive(),
]);
const amounts = z.object({ cpu: quantity.optional(), memory: quantity.optional() });
const duration = matching(/^\d+[smh]$/, "a duration, such as 30s, 5m or 1h");
const path = z.string().startsWith("/");
const host = z
  .string()
  .refine((text) => objectNameSchema.safeParse(text.replace(/^\*\./, "")).success, "must be a lower-case host name");

const step = z.union([
  z.strictObject({ setWeight: z.int().min(0).max(100).describe("The percentage that runs the new version") }),
  z.strictObject({ pause: z.strictObject({ duration: duration.optional().describe("Such as 30s, 5m or 1h") }) }),
]);

const rollout = z.discriminatedUnion("strategy", [
  z.strictObject({
    strategy: z.literal("canary"),
    steps: z.array(step).default([]).describe("A pause with no duration waits for a person to promote"),
  }),
  z.strictObject({
    strategy: z.literal("blueGreen"),
    autoPromote: z.boolean().default(true).describe("When false, a new version waits behind the preview Service"),
  }),
]);

const ingress = z.object({
  host,
  path: path.default("/"),
  className: objectNameSchema.optional().describe("Default: the cluster's default class"),
  tlsSecretName: objectNameSchema.optional().describe("Turns TLS on, with the certificate in this Secret"),
  annotations: z.record(z.string(), z.string()).default({}),
});

const externalSecret = z.object({
  store: objectNameSchema.describe("The name of the secret store"),
  storeKind: z.enum(["ClusterSecretStore", "SecretStore"]).default("ClusterSecretStore"),
  version: z
    .enum(["v1", "v1beta1"])
    .default("v1")
    .describe("The version of external-secrets.io that the cluster serves"),
  refreshInterval: duration.default("1h").describe("How often the values are read again"),
  data: z
    .record(variableName, z.object({ key: z.string().min(1), property: z.string().min(1).optional() }))
    .refine((data) => Object.keys(data).length > 0, "must name at least one variable")
    .describe("Each variable, and where it is in the store"),
});

const dns = z
  .object({
    zoneId: matching(/^[0-9a-f]{32}$/, "a zone's ID: 32 hexadecimal digits"),
    name: host.optional().describe("Default: the Ingress's host"),
    target: z
      .union([z.ipv4(), z.ipv6(), objectNameSchema])
      .describe("An IP address for an A or AAAA record, or a host for a CNAME"),
    proxied: z.boolean().default(false).describe("Send the traffic through Cloudflare"),
    ttl: z
      .union([z.literal(1), z.int().min(30).max(86_400)])
      .default(1)
      .describe("Seconds, or 1 for automatic"),
  })
  .refine(({ proxied, ttl }) => !proxied || ttl === 1, { path: ["ttl"], error: "must be 1 for a proxied record" });

const tenantFields = z.object({
  tenant: labelSchema.describe("The tenant's name"),
  cluster: clusterSchema,
  namespace: labelSchema.optional().describe("Made by this stack, and deleted with it. Default: the tenant's name"),
  name: matching(/^[a-z]([a-z0-9-]{0,48}[a-z0-9])?$/, "up to 50 lower-case letters, digits and hyphens, a letter first")
    .default("app")
    .describe("The name of the workload, the Service and the Ingress"),
  image: matching(/^\S+$/, "an image reference").describe("The container image"),
  imagePullSecrets: z.array(objectNameSchema).optional().describe("Secrets in the tenant's namespace"),
  command: z.array(z.string()).optional().describe("Replaces the image's entry point"),
  args: z.array(z.string()).optional().describe("Replaces the image's arguments"),
  port: port.default(8080).describe("The container's port. The Service offers it as port 80"),
  replicas: z.int().min(0).default(1).describe("The number of Pods"),
  env: z
    .record(variableName, z.string())
    .default({})
    .describe("Plain variables. Kubernetes expands $(NAME) in a value"),
  resources: z
    .object({ requests: amounts.optional(), limits: amounts.optional() })
    .optional()
    .describe("CPU and memory"),
  readinessPath: path
    .optional()
    .describe("An HTTP path that answers when ready. Default: the port accepts connections"),
  minReadySeconds: z.int().min(0).max(300).default(5).describe("How long a new Pod must stay ready to count"),
  credentials: z
    .record(
      variableName,
      z.object({
        length: z.int().min(16).max(256).default(32),
        rotation: z.union([z.string(), z.number()]).optional().describe("Change it to get a new value"),
      }),
    )
    .default({ PASSWORD: { length: 32 } })
    .describe("Variables whose values are generated once, from letters and digits"),
  rollout: rollout.optional().describe("Use an Argo Rollout in place of a Deployment"),
  ingress: ingress.optional().describe("Route a host to the Service"),
  externalSecret: externalSecret.optional().describe("More variables, from the External Secrets Operator"),
  dns: dns.optional().describe("A Cloudflare record. It needs @pulumi/cloudflare and a Cloudflare profile"),
});

export const tenantSchema = tenantFields.superRefine(
  rules((inputs, refuse) => {
    const namespace = inputs.namespace ?? inputs.tenant;
    if (namespace === "default" || namespace.startsWith("kube-")) {
      refuse([inputs.namespace ? "namespace" : "tenant"], `the namespace ${namespace} belongs to Kubernetes`);
    }
    if (inputs.dns && !inputs.dns.name && !inputs.ingress) {
      refuse(["dns", "name"], "is needed when there is no ingress");
    }
    refuseRepeatedVariables(inputs, refuse);
  }),
);

function refuseRepeatedVariables(inputs: z.output<typeof tenantFields>, refuse: Refuse): void {
  const groups = [
    { path: ["env"], variables: inputs.env },
    { path: ["credentials"], variables: inputs.credentials },
    { path: ["externalSecret", "data"], variables: inputs.externalSecret?.data ?? {} },
  ];
  const setBy = new Map<string, string>();
  for (const { path, variables } of groups) {
    for (const name of Object.keys(variables)) {
      if (setBy.has(name)) refuse([...path, name], `is also set by ${setBy.get(name)}`);
      setBy.set(name, path.join("."));
    }
  }
}

export type TenantInputs = z.output<typeof tenantSchema>;
export type TenantSpec = Omit<TenantInputs, "cluster" | "dns">;

export const tenantSecretsSchema = z
  .record(variableName, z.string())
  .describe("Secret variables for the container. One that is named in `credentials` replaces the generated value");
