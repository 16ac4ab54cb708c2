// A query's key starts with its subject, so that a change can name what it has changed, also in another feature.

type Subject =
  | "audit"
  | "deployment"
  | "deployments"
  | "failures"
  | "freezes"
  | "log"
  | "me"
  | "overview"
  | "people"
  | "plan"
  | "profiles"
  | "program"
  | "programs"
  | "resources"
  | "rollout"
  | "rollouts"
  | "secrets"
  | "shared"
  | "sources"
  | "stack"
  | "stacks"
  | "tokens"
  | "workers"
  /** An answer that never changes. */
  | "constant";

/**
 * A subject in the plural is for lists. One in the singular is followed by the thing's ID, and then by the part that is
 * read, as in `["stack", id, "resources"]`. So `["stack", id]` stands for all that is known of that stack.
 */
export type Key = readonly [subject: Subject, ...details: unknown[]];
