// The messages between a worker, its runners and their program hosts. They hold secrets, so they travel over IPC
// channels, never in arguments or files.
import type { Renewal } from "../model/federation.js";
import type { JsonObject } from "../model/json.js";
import type { Band } from "../model/progress.js";
import type { Settings } from "../model/settings.js";
import type { ModuleSource } from "../programs/load.js";
import type { Claim, ClaimAnswer } from "../service/runs.js";
import type { StateAccess } from "../state/server/access.js";
import type { RunChecks } from "./run-checks.js";
import type { Layout } from "./workspace.js";

/** One Pulumi command for a runner to run. */
export interface Job extends Claim {
  /** The path of the CLI. */
  pulumi: string;
  args: string[];
  layout: Layout;
  /** Where the version's files are, for the paths in a program's error. */
  codeFolders?: string[];
  /** The values to mask in all that the run reports. */
  sensitive: string[];
  /**
   * More values to mask, but only in the log and in errors. Pulumi marks them itself in outputs and diffs, and a value
   * that is secret only because it was derived from one may be as common as a resource's name.
   */
  stateSecrets?: string[];
  /** The engine is stopped when it has run for this long. */
  timeoutMs: number;
  /** An engine that was asked to stop is killed after this long. */
  graceMs: number;
  /** The runner interrupts the engine when it has not been able to renew its lease for this long. */
  interruptMs: number;
  /** The runner kills the engine when it has not been able to renew its lease for this long. */
  killMs: number;
  /** Present if the state is in the store. The runner then serves it to the CLI. */
  state?: StateAccess;
  /** The setting `state.references`. */
  references?: Settings["state"]["references"];
  /** If `state` stands in for another backend, the layout with which stack references reach that one. */
  standsInFor?: Layout;
  /** The tokens for clouds that follow those in the layout's files. */
  renewals?: Renewal[];
  /** Present for the commands that emit engine events. Only those can be interrupted. */
  events?: EventOptions;
  /** Present when a program host serves the program. A user's own project is run by Pulumi's language host. */
  program?: ProgramJob;
}

export interface EventOptions {
  /** The part of the deployment's progress bar that this run fills. */
  band: Band;
  /** How many resources to expect, if that is known. */
  total: number | null;
  /** What to collect a diff of: the inputs in a preview, or the outputs in a drift check. Null in a run that makes changes. */
  diff: "inputs" | "outputs" | null;
  packs?: PackRun[];
  checks?: RunChecks;
}

/** A policy pack for the engine to run. */
export interface PackRun {
  key: string;
  path: string;
  config: JsonObject;
}

export interface ProgramJob {
  source: ModuleSource;
  inputs: JsonObject;
  secrets: Record<string, string>;
  organization: string;
  project: string;
  stack: string;
}

/** The worker's first message to a runner. */
export interface Setup {
  databaseUrl: string;
  /** The sandbox's, if runs go in one. */
  launcher?: string[];
}

/** Every later message to a runner: run a job, or start a program host so that it is ready for the next job. */
export type Order = { job: Job } | { prepare: true };

/** What a runner tells its worker. */
export type RunnerMessage =
  /** The store's answer to the job's claim. */
  | { answer: ClaimAnswer }
  /** The runner has failed, and exits. */
  | { error: string }
  /** The run is over. A runner that is not `reusable` exits. */
  | { ended: true; reusable: boolean };

/** A runner's one message to its program host. */
export type HostStart = ProgramJob & { cwd: string; env: Record<string, string> };

/** What a program host tells its runner: first its port, and later how the program ended. */
export type HostMessage = { port: number } | { failure: string; causedByEngine: boolean } | { done: true };
