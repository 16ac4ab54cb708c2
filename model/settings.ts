import { z } from "zod";
import { prometheusSchema } from "./checks/settings.js";
import { profileSchema, valueSourceSchema } from "./credentials/profiles.js";
import { healthRuleSchema } from "./deployments/health.js";
import { nameSchema } from "./deployments/request.js";
import { ciRuleSchema, safeUrlSchema, signInSchema, tokenSettingSchema } from "./identity/settings.js";
import { DEFAULT_POOL } from "./names.js";
import { policyPackSchema, policySchema } from "./policies/policy.js";
import { codeSourceSchema } from "./sources/source.js";
import { isPulumiCloud } from "./state/backend.js";
import { webhookSchema } from "./webhooks/webhooks.js";

export const DEFAULT_PORT = 7420;

const seconds = z.number().positive().max(2_000_000);

const paths = z.array(z.string().min(1)).max(1000).default([]);

const engineSchema = z
  .strictObject({
    slots: z.number().int().positive().optional(),
    prestart: z.boolean().default(true),
    /**
     * How many resource operations one engine runs at once. They mostly wait, so this does not depend on the number of
     * cores.
     */
    parallel: z.number().int().positive().max(10_000).default(64),
    /** Default: on, except for `stackyard dev`. */
    sandbox: z
      .union(
        [
          z.boolean(),
          z.strictObject({
            read: paths,
            write: paths,
            closedPorts: z.array(z.number().int().min(1).max(65_535)).max(1000).optional(),
          }),
        ],
        "expected true, false, or lists `read`, `write` and `closedPorts`",
      )
      .optional(),
    timeoutSeconds: seconds.default(7200),
    graceSeconds: seconds.default(1800),
    /** The default depends on the backend: see `lockWaitSecondsOf`. */
    lockWaitSeconds: seconds.optional(),
    retrySeconds: seconds.default(2),
    // Each of these three counts from a run's last renewal of its lease.
    interruptSeconds: seconds.default(15),
    killSeconds: seconds.default(24),
    takeoverSeconds: seconds.default(28),
  })
  .refine((e) => e.interruptSeconds < e.killSeconds && e.killSeconds < e.takeoverSeconds, {
    error: "interruptSeconds must be below killSeconds, and that below takeoverSeconds",
  });

const temporalCloudAddress = /\.(tmprl\.cloud|api\.temporal\.io)(:\d+)?$/i;
const HEARTBEATS_PER_TIMEOUT = 3;

/** Temporal Cloud bills each heartbeat, so it gets only as many as are needed to tell a live worker from a dead one. */
function defaultHeartbeatSeconds(address: string, timeoutSeconds: number): number {
  return temporalCloudAddress.test(address) ? timeoutSeconds / HEARTBEATS_PER_TIMEOUT : 1;
}

const uniqueNames = (items: { name: string }[]): boolean => new Set(items.map((i) => i.name)).size === items.length;

const settingsFields = z.strictObject({
  host: z.string().min(1).default("127.0.0.1"),
  port: z.number().int().min(0).max(65_535).default(DEFAULT_PORT),
  publicUrl: safeUrlSchema
    .refine((url) => /^https?:\/\/[^/?#@]+\/?$/i.test(url), "must have no path, query or credentials")
    .transform((url) => new URL(url).origin)
    .optional(),
  trustProxy: z.array(z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()], "not an address or a range")).default([]),
  dataDir: z.string().min(1).default(".stackyard"),
  programs: z.union([z.string().transform((folder) => [folder]), z.array(z.string())]).default([]),
  sources: z.array(codeSourceSchema).max(100).refine(uniqueNames, "two sources have the same name").default([]),
  versions: z
    .strictObject({
      maxMiB: z.number().int().positive().max(1024).default(256),
      keepDays: z.number().min(1).default(30),
    })
    .prefault({}),
  runsDir: z.string().min(1).optional(),
  projects: z
    .strictObject({
      checkouts: z.array(z.string().min(1)).default([]),
      exclude: z.array(z.string().min(1)).default([]),
    })
    .prefault({}),
  databaseUrl: z.string().optional(),
  backendUrl: z.string().optional(),
  state: z
    .strictObject({
      otherBackends: z.array(z.string()).max(20).default([]),
      /** If no backend is named and this folder holds state, it is the backend. */
      earlierFolder: z.string().min(1).optional(),
      keepDays: z.number().min(0).default(90),
      keepVersions: z.number().int().min(1).default(10),
      /** For a `file://` backend. Without it, every copy stays. */
      keepCopies: z.number().int().min(1).optional(),
      references: z.enum(["any", "dependencies"]).default("any"),
    })
    .prefault({}),
  /** Default: `SELF_MANAGED_ORGANIZATION`, or on Pulumi Cloud the default of the worker's login. */
  organization: nameSchema.optional(),
  secretsProvider: z.string().optional(),
  pulumi: z.string().optional(),
  passEnv: z.array(z.string()).default([]),
  logLevel: z.enum(["debug", "info", "warn", "error"]).default("info"),
  logRetentionDays: z.number().positive().default(90),
  sweepSeconds: seconds.default(5),
  temporal: z
    .strictObject({
      address: z.string().default("127.0.0.1:7233"),
      namespace: z.string().default("default"),
      taskQueue: nameSchema.default("stackyard"),
      uiUrl: z.url({ protocol: /^https?$/ }).optional(),
      binary: z.string().optional(),
      heartbeatSeconds: seconds.optional(),
      heartbeatTimeoutSeconds: seconds.default(15),
    })
    .transform((t) => ({
      ...t,
      heartbeatSeconds: t.heartbeatSeconds ?? defaultHeartbeatSeconds(t.address, t.heartbeatTimeoutSeconds),
    }))
    .refine((t) => t.heartbeatSeconds * 2 <= t.heartbeatTimeoutSeconds, {
      error: "heartbeatTimeoutSeconds must be at least twice heartbeatSeconds",
    })
    .prefault({}),
  engine: engineSchema.prefault({}),
  worker: z
    .strictObject({
      pool: nameSchema.default(DEFAULT_POOL),
      /** For probes and metrics. Without it, a worker listens on none. */
      healthPort: z.number().int().min(0).max(65_535).optional(),
    })
    .prefault({}),
  pools: z.record(nameSchema, z.strictObject({ profiles: z.array(nameSchema).max(1000) })).default({}),
  tracing: z
    .strictObject({
      endpoint: z.url({ protocol: /^https?$/ }),
      headers: z.record(z.string().regex(/^[\w-]+$/, "not the name of a header"), valueSourceSchema).default({}),
    })
    .optional(),
  approval: z
    .strictObject({ expirySeconds: seconds.default(259_200), allowSignals: z.boolean().default(false) })
    .prefault({}),
  health: z
    .strictObject({
      timeoutSeconds: seconds.default(600),
      failOnSuspended: z.boolean().default(false),
      rules: z.array(healthRuleSchema).default([]),
    })
    .prefault({}),
  prometheus: z.record(nameSchema, prometheusSchema).default({}),
  policies: z.array(policySchema).max(200).refine(uniqueNames, "two policies have the same name").default([]),
  policyPacks: z.array(policyPackSchema).max(20).refine(uniqueNames, "two packs have the same name").default([]),
  profiles: z.record(nameSchema, profileSchema).default({}),
  tokens: z.array(tokenSettingSchema).refine(uniqueNames, "two tokens have the same name").default([]),
  signIn: signInSchema.optional(),
  ciRules: z.array(ciRuleSchema).max(1000).refine(uniqueNames, "two rules have the same name").default([]),
  rateLimits: z
    .strictObject({
      requestsPerMinute: z.number().int().positive().default(30_000),
      failuresPerMinute: z.number().int().positive().default(120),
    })
    .prefault({}),
  issuer: z
    .strictObject({
      /** Default: `publicUrl`. */
      url: safeUrlSchema
        .refine((url) => !/[?#@]|\/$/.test(url), "must have no query, and no slash at its end")
        .optional(),
      rotateDays: z.number().min(1).max(3650).default(30),
    })
    .prefault({}),
  auditRetentionDays: z.number().min(1).default(400),
  webhooks: z.array(webhookSchema).refine(uniqueNames, "two webhooks have the same name").default([]),
});

/** `stackyard.yaml`. Every default is here; docs/reference/settings.md explains each. */
export const settingsSchema = settingsFields.superRefine(
  ({ publicUrl, signIn, ciRules, issuer, profiles, pools }, context) => {
    for (const [name, pool] of Object.entries(pools)) {
      const unknown = pool.profiles.find((profile) => !Object.hasOwn(profiles, profile));
      const path = ["pools", name, "profiles"];
      if (unknown) context.addIssue({ code: "custom", path, message: `there is no profile "${unknown}"` });
    }
    const needsUrl = (...path: string[]): void =>
      context.addIssue({ code: "custom", path, message: "needs publicUrl" });
    if (publicUrl !== undefined) return;
    if (signIn) needsUrl("signIn");
    if (ciRules.some(({ audience }) => audience === undefined)) needsUrl("ciRules");
    for (const [name, profile] of Object.entries(profiles)) {
      if ("oidc" in profile && profile.oidc && issuer.url === undefined) needsUrl("profiles", name, "oidc");
    }
  },
);

/** The settings file, overridden by the environment and flags, with its paths made absolute. */
export interface Settings extends z.infer<typeof settingsSchema> {
  /** The folder of the settings file, which its relative paths start from. */
  baseDir: string;
  /** `stackyard dev` runs it, for one person. */
  isDev?: boolean;
  /** Where secrets come from: tokens, keys, the passphrase and profiles' values. */
  env: Record<string, string | undefined>;
}

/** On Pulumi Cloud a dead engine holds its stack until its lease of five minutes ends, and the wait must outlast that. */
export function lockWaitSecondsOf({ engine, backendUrl = "" }: Settings): number {
  return engine.lockWaitSeconds ?? (isPulumiCloud(backendUrl) ? 420 : 120);
}
