// What passes between workflows and activities. It is stored in Temporal's history, so it holds IDs and small
// summaries only.
import type { HookPlan, HookStep } from "../hooks/rules.js";
import type { JsonObject } from "../json.js";
import type { Deployment, Failure } from "./deployment.js";
import type { Operation } from "./operations.js";

/** The steps that run one Pulumi CLI process each. */
export type EngineStep = "createStack" | "refresh" | "preview" | "up" | "destroy" | "removeStack" | "adopt";
export type StepName =
  | EngineStep
  | HookStep
  | "installPlugins"
  | "verifyHealth"
  | "cancel"
  | "cleanup"
  | "forget"
  | "editState"
  | "release"
  | "moveState"
  | "rekey";

/** The deployment at the front of a stack's queue. */
export interface QueueHead {
  id: string;
  operation: Operation;
  priority: number;
}

/** What a deployment's workflow needs to know. It is fixed when the deployment starts. */
export interface Plan {
  id: string;
  project: string;
  stack: string;
  operation: Operation;
  /** Whether a refresh runs as a step of its own. */
  refresh: boolean;
  /** Whether the request or the stack demanded approval at the start, or a policy covered the stack. */
  approval: boolean;
  /** Whether it has the Kubernetes check, if its stack has such objects. */
  verifyHealth: boolean;
  /** Present if it runs checks that its version declares. */
  checks?: true;
  /** Absent if it runs none. */
  hooks?: HookPlan;
  heartbeatTimeoutMs: number;
  lockWaitMs: number;
  retryMs: number;
  pool: string;
}

/** What the backend holds of a stack. */
export interface StackState {
  exists: boolean;
  empty: boolean;
  /** It was taken over, or is given another program, so deletes and replaces need `allowDeletes`. */
  refusesDeletes: boolean;
  /** A resource has `protect`, or a reference may be to a stack that has moved, so it is previewed first. */
  protects?: boolean;
  /** Its backend cannot discard what a refresh writes, so the refresh is tried in memory first. */
  rehearsesRefresh?: boolean;
  /** A drift repair would use a version that the stack may never have run, so a preview must first find no change. */
  comparesCode?: boolean;
}

/** How a step differs from its usual form. */
export interface StepMode {
  /** It refreshes in memory, and does not write the result to the state. */
  inMemory?: boolean;
  /** The backend has no such stack, so the step gets an empty one in its place. */
  standIn?: boolean;
}

export interface StepCall extends StepMode {
  id: string;
  /** The workflow's own count of tries of this step. With `id` and the step, it is the run's key. */
  attempt: number;
  /** Run the program during a refresh or destroy, so that providers get today's credentials. */
  runProgram?: boolean;
  /** Follow the run if there is one, but start none: this call holds no engine slot. */
  followOnly?: boolean;
}

export interface HookCall extends Pick<StepCall, "id" | "followOnly"> {
  name: string;
}

export type StepResult =
  | { status: "succeeded"; kubernetes?: boolean }
  /**
   * `passing` marks a temporary error, and `beforeEngine` one that came before the engine was started. `runProgram` says
   * that the step may succeed if it runs the program.
   */
  | { status: "failed"; error: Failure; passing?: boolean; beforeEngine?: boolean; runProgram?: boolean }
  /** Stopped on request. */
  | { status: "stopped" }
  /** The engine died, or was stopped because its runner lost the store. */
  | { status: "lost" }
  /** Nothing ran, since `cancel` and `cleanup` must first tidy up after an earlier run. */
  | { status: "blocked" }
  /** Nothing ran, since the changes now need an approval or a policy's check that they have not had. */
  | { status: "unapproved" }
  /** Nothing ran: call again with the same attempt. */
  | { status: "requeue" };

/** `approved` tells the workflow to preview the changes once more, and `proceed` to apply them. */
export type Review = { status: "proceed" } | { status: "approved" } | { status: "waiting"; expiresInMs: number };

/** The result of `cancel` or `cleanup`. */
export interface Compensation {
  /** Who holds a lock that is not ours. */
  lockedBy: string | null;
  /** The stack holds its queue until its possible orphans are dealt with. */
  held?: boolean;
  /** Some of them can be settled without a person. */
  settles?: boolean;
}

/** How long it is until a deployment's next check is due. Null when all have passed. */
export type ChecksWait = { sleepMs: number } | null;

/**
 * How long a rollout's workflow sleeps unless it is woken, and the pools in which checks are due. Null when the rollout
 * needs nothing more from it.
 */
export type RolloutWait = { sleepMs: number; measureIn?: string[] } | null;

export interface DeploymentResult extends Pick<Deployment, "id" | "status" | "progress" | "changes" | "error"> {
  /** Masked. Null when they are too large for Temporal: read them from the API. */
  outputs: JsonObject | null;
}
