// The contract between a worker and a runner. It travels over their IPC channel, never in arguments or files.
import type { JsonObject } from "../../model/json.js";
import type { Band } from "../../model/progress.js";
import type { ModuleSource } from "../../programs/load.js";
import type { Claim, ClaimAnswer } from "../../store/runs.js";
import type { Layout } from "./workspace.js";

export interface ProgramJob {
  source: ModuleSource;
  inputs: JsonObject;
  secrets: Record<string, string>;
  organization: string;
  project: string;
  stack: string;
}

/** A runner's first message. All others are orders. */
export interface Setup {
  databaseUrl: string;
}

/** `prepare` starts a program host for the next job. */
export type Order = { job: Job } | { prepare: true };

export interface Job extends Claim {
  pulumi: string;
  args: string[];
  layout: Layout;
  sensitive: string[];
  timeoutMs: number;
  graceMs: number;
  /** Without a renewal for this long, the runner interrupts the engine, and then kills it. */
  interruptMs: number;
  killMs: number;
  /** Present for the commands that emit engine events and can be interrupted. */
  events?: { band: Band; total: number | null; diff: "inputs" | "outputs" | null };
  program?: ProgramJob;
}

/** `fit` says that the runner stays for another job. */
export type RunnerMessage = { answer: ClaimAnswer } | { error: string } | { ended: true; fit: boolean };

export type HostStart = ProgramJob & { cwd: string; env: Record<string, string> };
export type HostMessage = { port: number } | { failure: string } | { done: true };
