// What a runner sends to the store: the claim that lets its engine start, and its events.
import type { ResourceChange } from "../deployments/changes.js";
import type { EventBody, Failure } from "../deployments/deployment.js";
import type { PolicyScope } from "../policies/violations.js";
import type { RunIdentity } from "./run.js";

export interface Claim extends RunIdentity {
  site: string;
  slots: number;
  /** The stack's `last_run` when the job was made. If anything has run since, the claim is refused as `outdated`. */
  after: number;
  takeoverMs: number;
  /** The worker's policies. Which of them cover the stack is decided in the claim. */
  policies: PolicyScope[];
  /** For an `up`: the config that the stack's profiles give it, which the stack remembers. */
  profileConfig?: string;
  /** The name of the hook that it runs. */
  hook?: string;
}

/** Why a step may not start. `outdated` says to read the stack again and make a new job. */
export type Objection = "outdated" | "stopped" | "blocked" | "unapproved" | "skipped" | Failure;

export type ClaimAnswer = "claimed" | Objection;

export interface Batch {
  /** Counts from 1, so that a batch whose acknowledgement was lost is not stored twice. */
  number: number;
  events: EventBody[];
  /** What the run has changed since the last batch. */
  changes?: ResourceChange[];
  /** The engine has begun its work. */
  started: boolean;
}
