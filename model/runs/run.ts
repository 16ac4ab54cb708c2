import type { ResourceChange } from "../deployments/changes.js";
import type { Failure, Step } from "../deployments/deployment.js";
import type { EngineStep, StepMode } from "../deployments/plan.js";
import { isHookStep, type HookStep } from "../hooks/rules.js";
import type { JsonObject } from "../json.js";
import type { PolicyRecord } from "../policies/violations.js";
import type { InventoryEntry } from "../resources/resources.js";
import type { CommandEnd } from "./command.js";

export interface ProcessId {
  pid: number;
  /** With the pid, it tells a process from a later one with the same number. */
  start: string;
}

/** Enough to find a run's processes on its host, and to tell its lock from anyone else's. */
export interface RunProcesses {
  hostname: string;
  bootId: string;
  runner: ProcessId;
  enginePid: number;
  /** The value of STACKYARD_RUN, which every descendant inherits. */
  marker: string;
  /** On the host's clock, as a lock's time is. */
  startedAt: number;
}

/** How a run ended, as the store keeps it. */
export interface RunRecord {
  outcome: "succeeded" | "failed" | "stopped" | "lost";
  /** The engine ended by itself, so it left no lock and nothing pending. */
  clean: boolean;
  error?: Failure;
  /** The error is a temporary one. */
  passing?: boolean;
  /** The error came before the engine was started. */
  beforeEngine?: boolean;
  /** The engine ended during its refresh. */
  inRefresh?: boolean;
  /** Whether the stack has Kubernetes objects, for the health gate. */
  kubernetes?: boolean;
  /** How many resources the engine reported on. */
  resources?: number;
  /**
   * Every resource that an unclean run began to create, so that they can be adopted if the checkpoint turns out to be
   * damaged.
   */
  creates?: PendingResource[];
  /** For a user's own command that was not cut off or cancelled. */
  command?: CommandEnd;
}

export const stepStatusAfter: Record<RunRecord["outcome"], Step["status"]> = {
  succeeded: "succeeded",
  stopped: "cancelled",
  failed: "failed",
  lost: "failed",
};

/** A create that was cut off, in the form of Pulumi's state. */
export type PendingResource = JsonObject & { urn: string };

/** How a run ended, with all that its runner reports. */
export interface RunResult extends RunRecord {
  changes?: Record<string, number>;
  outputs?: JsonObject;
  /** The names of the stack references that the engine has read, however the run ended. */
  references?: string[];
  /** What a preview or a drift check has found. */
  planned?: ResourceChange[];
  /** For an `up` that succeeded: every resource that it reported on. */
  inventory?: InventoryEntry[];
  /** A refresh has found that a resource is gone, or has another ID. */
  inventoryChanged?: boolean;
  /** What the policy packs that ran have said. */
  policy?: PolicyRecord;
  /** Whether a resource that the engine reported on has `protect`. */
  protects?: boolean;
  /** Creates whose provider died during the call. Pulumi treats those as failed, and keeps no record of them. */
  cutOff?: PendingResource[];
}

/**
 * The step that is recorded for a run which works on the state alone: a command of `cancel` or `cleanup`, or the
 * import of an orphan. Such a run may start on a dirty stack, takes no engine slot, and is not stopped by a cancel.
 */
export const STATE_COMMAND = "repair";

/** The steps that run a user's own command in place of Pulumi. They never write the state. */
export type CommandStep = HookStep | "check";

export function isCommandStep(step: string): step is CommandStep {
  return step === "check" || isHookStep(step);
}

export interface RunIdentity extends Pick<StepMode, "inMemory"> {
  key: string;
  deploymentId: string;
  step: EngineStep | CommandStep | typeof STATE_COMMAND;
}

export interface Plugin {
  name: string;
  version?: string;
  server?: string;
}

/** The lines of `Pulumi.<stack>.yaml` that say how the stack's secrets are encrypted. None of them is secret. */
export interface SecretsHeader {
  secretsprovider?: string;
  encryptedkey?: string;
  encryptionsalt?: string;
}

/** What was last read from a stack's state. */
export interface StateFacts {
  readAt: number;
  plugins: Plugin[];
  header: SecretsHeader | null;
  /** Whether a resource has `protect`. */
  protects: boolean;
  /** Pulumi Cloud keeps the stack's config in ESC. */
  remoteConfig?: boolean;
}

export const runKey = (id: string, step: string, attempt: number | string): string => `${id}/${step}/${attempt}`;
