import { z } from "zod";
import { scopes } from "./access.js";
import { healthRuleSchema } from "./health.js";
import { profileSchema, valueSourceSchema } from "./profiles.js";
import { nameSchema } from "./request.js";

const seconds = z.number().positive().max(2_000_000);

export const notificationTypes = [
  "deployment.started",
  "deployment.finished",
  "approval.requested",
  "approval.decided",
  "drift.detected",
  "orphan.found",
  "rollout.changed",
] as const;
export type NotificationType = (typeof notificationTypes)[number];

const engineSchema = z
  .strictObject({
    slots: z.number().int().positive().optional(),
    prestart: z.boolean().default(true),
    timeoutSeconds: seconds.default(7200),
    graceSeconds: seconds.default(1800),
    lockWaitSeconds: seconds.default(120),
    retrySeconds: seconds.default(2),
    interruptSeconds: seconds.default(20),
    killSeconds: seconds.default(40),
    takeoverSeconds: seconds.default(50),
  })
  .refine((e) => e.interruptSeconds < e.killSeconds && e.killSeconds < e.takeoverSeconds, {
    error: "interruptSeconds must be below killSeconds, and that below takeoverSeconds",
  });

const uniqueNames = (items: { name: string }[]): boolean => new Set(items.map((i) => i.name)).size === items.length;

/** `stackyard.yaml`. Every default is here; docs/settings.md explains each. */
export const settingsSchema = z.strictObject({
  host: z.string().min(1).default("127.0.0.1"),
  port: z.number().int().min(0).max(65_535).default(7420),
  dataDir: z.string().min(1).default(".stackyard"),
  programs: z.union([z.string().transform((folder) => [folder]), z.array(z.string())]).default([]),
  databaseUrl: z.string().optional(),
  backendUrl: z.string().optional(),
  organization: nameSchema.default("organization"),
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
      heartbeatSeconds: seconds.default(1),
      heartbeatTimeoutSeconds: seconds.default(15),
    })
    .refine((t) => t.heartbeatSeconds * 2 <= t.heartbeatTimeoutSeconds, {
      error: "heartbeatTimeoutSeconds must be at least twice heartbeatSeconds",
    })
    .prefault({}),
  engine: engineSchema.prefault({}),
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
  profiles: z.record(nameSchema, profileSchema).default({}),
  tokens: z
    .array(
      z.strictObject({
        name: nameSchema,
        token: valueSourceSchema,
        scopes: z.array(z.enum(scopes)).min(1),
        projects: z.array(nameSchema).optional(),
        profiles: z.array(nameSchema).optional(),
      }),
    )
    .refine(uniqueNames, "two tokens have the same name")
    .default([]),
  webhooks: z
    .array(
      z.strictObject({
        name: nameSchema,
        url: z.url({ protocol: /^https?$/ }),
        secret: valueSourceSchema,
        events: z.array(z.enum(notificationTypes)).optional(),
        retrySeconds: seconds.default(5),
      }),
    )
    .refine(uniqueNames, "two webhooks have the same name")
    .default([]),
});

/** The file with the environment and flags laid over it, and its paths made absolute. */
export interface Settings extends z.infer<typeof settingsSchema> {
  /** The folder of the settings file, which its relative paths start from. */
  baseDir: string;
  /** Where secrets come from: tokens, keys, the passphrase and profiles' values. */
  env: Record<string, string | undefined>;
}

/** Identifies a backend: its URL without credentials and options, which can change while the state stays put. */
export function backendIdentity(url: string): string {
  const [base = "", query] = url.replace(/\/\/[^/]*@/, "//").split("?");
  const place = [...new URLSearchParams(query)].filter(([key]) =>
    ["endpoint", "storage_account", "table"].includes(key),
  );
  return base.replace(/\/+$/, "") + place.map(([key, value], i) => `${i ? "&" : "?"}${key}=${value}`).join("");
}
