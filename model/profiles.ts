import { z } from "zod";

const variableName = z.string().regex(/^[A-Za-z_][A-Za-z0-9_]*$/, "must be the name of an environment variable");
const sources = [z.strictObject({ env: variableName }), z.strictObject({ file: z.string().min(1) })] as const;

/** Where the worker reads a value. A secret is never written in the settings file itself. */
export const valueSourceSchema = z.union(sources, { error: "must be {env: NAME} or {file: PATH}" });
export type ValueSource = z.infer<typeof valueSourceSchema>;

const text = z.union([z.string().min(1), ...sources], { error: "must be text, {env: NAME} or {file: PATH}" });
const secret = valueSourceSchema;

/** Checks that at most one way to sign in is given, and that each field has the others that it needs. */
function signIn(ways: string[], needs: Record<string, string[]>, required = false) {
  return (profile: Record<string, unknown>, context: z.RefinementCtx): void => {
    const given = ways.filter((way) => profile[way]);
    if (given.length > 1 || (required && given.length === 0)) {
      const message = `give ${required ? "exactly" : "only"} one of ${ways.join(", ")}`;
      context.addIssue({ code: "custom", path: given.slice(1, 2), message });
    }
    for (const [field, others] of Object.entries(needs)) {
      for (const other of others.filter((name) => profile[field] && !profile[name])) {
        context.addIssue({ code: "custom", path: [other], message: `is needed with ${field}` });
      }
    }
  };
}

const gcp = z
  .strictObject({
    provider: z.literal("gcp"),
    /** Default: the key's own project. */
    project: text.optional(),
    /** Default: the zone's region. */
    region: text.optional(),
    /** Default: europe-west1-b, unless a region is given. */
    zone: text.optional(),
    /** A whole key, as JSON. */
    credentials: secret.optional(),
    clientEmail: text.optional(),
    privateKey: secret.optional(),
    privateKeyId: text.optional(),
    clientId: text.optional(),
    accessToken: secret.optional(),
    impersonateServiceAccount: text.optional(),
  })
  .superRefine(
    signIn(["credentials", "privateKey", "accessToken"], {
      privateKey: ["clientEmail", "project"],
      clientEmail: ["privateKey"],
      privateKeyId: ["privateKey"],
      clientId: ["privateKey"],
    }),
  );

const azure = z
  .strictObject({
    provider: z.literal("azure"),
    environment: z.enum(["public", "usgovernment", "china"]).default("public"),
    location: text.default("westeurope"),
    subscriptionId: text,
    tenantId: text.optional(),
    clientId: text.optional(),
    clientSecret: secret.optional(),
    /** A PKCS#12 bundle, in base64. */
    clientCertificate: secret.optional(),
    clientCertificatePassword: secret.optional(),
    oidcToken: secret.optional(),
    useMsi: z.boolean().optional(),
  })
  .superRefine(
    signIn(
      ["clientSecret", "clientCertificate", "oidcToken", "useMsi"],
      {
        clientSecret: ["tenantId", "clientId"],
        clientCertificate: ["tenantId", "clientId"],
        clientCertificatePassword: ["clientCertificate"],
        oidcToken: ["tenantId", "clientId"],
      },
      true,
    ),
  );

const aws = z
  .strictObject({
    provider: z.literal("aws"),
    region: text.default("eu-west-3"),
    accessKeyId: text.optional(),
    secretAccessKey: secret.optional(),
    sessionToken: secret.optional(),
  })
  .superRefine(
    signIn([], { accessKeyId: ["secretAccessKey"], secretAccessKey: ["accessKeyId"], sessionToken: ["accessKeyId"] }),
  );

const cloudflare = z
  .strictObject({
    provider: z.literal("cloudflare"),
    apiToken: secret.optional(),
    apiKey: secret.optional(),
    email: text.optional(),
    apiUserServiceKey: secret.optional(),
  })
  .superRefine(signIn(["apiToken", "apiKey", "apiUserServiceKey"], { apiKey: ["email"], email: ["apiKey"] }, true));

const hetzner = z.strictObject({ provider: z.literal("hetzner"), token: secret });

const kubernetes = z.strictObject({
  provider: z.literal("kubernetes"),
  /** The kubeconfig's text. */
  kubeconfig: secret,
  /** When set, the run sees this context alone. Default: every context, with the file's current one. */
  context: text.optional(),
  namespace: text.optional(),
});

/** What keeps one run apart from the others, and its state in the recorded backend. */
const reserved = ["HOME", "TMPDIR", "PATH", "PULUMI_HOME", "PULUMI_BACKEND_URL"];

const env = z.strictObject({
  provider: z.literal("env"),
  /** Values from the environment or a file are masked in logs; plain text is not. */
  variables: z.record(variableName, text).superRefine((variables, context) => {
    for (const name of reserved.filter((name) => name in variables)) {
      context.addIssue({ code: "custom", path: [name], message: "is set by Stackyard for each run" });
    }
  }),
});

export const profileSchema = z.discriminatedUnion("provider", [gcp, azure, aws, cloudflare, hetzner, kubernetes, env]);
export type Profile = z.infer<typeof profileSchema>;

/**
 * Where a Kubernetes profile's kubeconfig goes, below the run's directory. Every client looks in `$HOME/.kube/config`
 * unasked, whereas the SDK would copy a `KUBECONFIG` path, which differs on each run, into the stack's state.
 */
export const kubeconfigFile = "home/.kube/config";

/** Holds the name of the run's Kubernetes profile, so that a program can tell it from a host's own kubeconfig. */
export const kubernetesProfileVariable = "STACKYARD_KUBERNETES_PROFILE";
