// A webhook in the settings, and the notifications that it can receive.
import { z } from "zod";
import { valueSourceSchema } from "../credentials/profiles.js";
import { nameSchema } from "../deployments/request.js";

const notificationTypes = [
  "deployment.started",
  "deployment.finished",
  "approval.requested",
  "approval.decided",
  "drift.detected",
  "check.failed",
  "orphan.found",
  "rollout.changed",
  "audit.recorded",
] as const;
export type NotificationType = (typeof notificationTypes)[number];

export const webUrlSchema = z.url({ protocol: /^https?$/ });

export const webhookSchema = z
  .strictObject({
    name: nameSchema,
    /** A chat service's webhook URL is itself a secret, so it can come from a variable or a file. */
    url: z.union([webUrlSchema, valueSourceSchema], "must be an http or https URL, {env: NAME} or {file: PATH}"),
    format: z.enum(["json", "slack", "teams"]).default("json"),
    secret: valueSourceSchema.optional(),
    events: z.array(z.enum(notificationTypes)).optional(),
    retrySeconds: z.number().positive().max(2_000_000).default(5),
  })
  .refine(({ format, secret }) => format !== "json" || secret !== undefined, {
    path: ["secret"],
    error: "must be {env: NAME} or {file: PATH}",
  });
export type WebhookSetting = z.infer<typeof webhookSchema>;
