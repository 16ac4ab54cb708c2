import type { Failure, ResourceDiff } from "./deployment.js";
import type { JsonObject } from "./json.js";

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

export interface RunRecord {
  outcome: "succeeded" | "failed" | "stopped" | "lost";
  /** The engine ended by itself, so it left no lock and nothing pending. */
  clean: boolean;
  error?: Failure;
  passing?: boolean;
  /** Whether the stack has Kubernetes objects, for the health gate. */
  kubernetes?: boolean;
  /** How many resources the engine reported on. */
  resources?: number;
}

/** A create that was cut off, in the form of Pulumi's state. */
export type PendingResource = JsonObject & { urn: string };

export interface RunResult extends RunRecord {
  changes?: Record<string, number>;
  outputs?: JsonObject;
  diff?: ResourceDiff[];
  /** Creates whose provider died during the call. Pulumi takes those for failed, and keeps no record. */
  cutOff?: PendingResource[];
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
}

export const runKey = (id: string, step: string, attempt: number | string): string => `${id}/${step}/${attempt}`;
