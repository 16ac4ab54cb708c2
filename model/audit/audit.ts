// The entries of the audit log. docs/operations/identity.md explains each action.
import { z } from "zod";
import { timeSchema } from "../deployments/deployment.js";
import { jsonObjectSchema, nameSchema, textSchema } from "../deployments/request.js";
import { callerSchema } from "../identity/identity.js";

export const auditActions = [
  "deployment.request",
  "deployment.cancel",
  "deployment.approve",
  "deployment.reject",
  "deployment.override",
  "deployment.finish",
  "stack.configure",
  "stack.check",
  "stack.pause",
  "stack.resume",
  "stack.purge",
  "orphan.adopt",
  "orphan.dismiss",
  "queue.pause",
  "queue.resume",
  "rollout.start",
  "rollout.pause",
  "rollout.resume",
  "rollout.approve",
  "rollout.cancel",
  "rollout.retry",
  "rollout.rollback",
  "rollout.override",
  "fleet.apply",
  "shared.change",
  "shared.delete",
  "freeze.create",
  "freeze.lift",
  "source.sync",
  "version.latest",
  "version.promote",
  "version.block",
  "version.unblock",
  "secret.read",
  "state.read",
  "state.write",
  "session.start",
  "session.end",
  "token.create",
  "token.trade",
  "token.revoke",
  "person.remove",
  "work.handover",
  "access.change",
  "settings.change",
  "key.rotate",
  "store.restore",
  "audit.prune",
  /** A read is recorded only if it is refused. */
  "read",
] as const;
export type AuditAction = (typeof auditActions)[number];

const auditOutcomes = ["allowed", "refused"] as const;

export const auditEntrySchema = z.object({
  id: z.string(),
  time: timeSchema,
  actor: callerSchema,
  via: z.string().nullable().describe("What acted for the actor, such as a drift schedule or a rollout"),
  address: z.string().nullable(),
  action: z.string(),
  target: z.string().describe("A stack as <project>/<stack>, or another thing's ID or name"),
  targetName: z.string().optional().describe("What people call a target that is given by its ID"),
  outcome: z.enum(auditOutcomes),
  details: jsonObjectSchema,
});
export type AuditEntry = z.infer<typeof auditEntrySchema>;

const actionGroups: string[] = auditActions.map((action) => action.split(".")[0] ?? "");

export const auditFilterSchema = z
  .strictObject({
    actor: textSchema.max(500).describe("The name of the actor or its owner, or a token's ID"),
    action: z.enum([...new Set([...auditActions, ...actionGroups])]).describe("An action, or the part before its dot"),
    target: textSchema.max(500).describe("The whole target, or the name of a token or a person"),
    project: nameSchema,
    outcome: z.enum(auditOutcomes),
    since: z.iso.datetime({ offset: true }),
    until: z.iso.datetime({ offset: true }),
  })
  .partial();
export type AuditFilter = z.infer<typeof auditFilterSchema>;
