// The messages between a worker, its runners and their program hosts. They hold secrets, so they travel over IPC
// channels, never in arguments or files.
import type { Renewal } from "../model/credentials/federation.js";
import type { Band } from "../model/deployments/progress.js";
import type { JsonObject } from "../model/json.js";
import type { Claim, ClaimAnswer } from "../model/runs/claim.js";
import type { Plugin, RunRecord } from "../model/runs/run.js";
import type { Settings } from "../model/settings.js";
import type { ModuleCode } from "../programs/loader/load.js";
import type { NodeStart } from "../programs/loader/node-project.js";
import type { PythonStart } from "../programs/loader/python-project.js";
import type { SandboxLauncher } from "../programs/sandbox/sandbox.js";
import type { StateAccess } from "../state/server/access.js";
import type { State } from "../state/snapshot.js";
import type { RunChecks } from "./events/run-checks.js";
import type { HostPlan } from "./host/plan.js";
import type { Layout } from "./workspace/workspace.js";

/** One command for a runner to run: Pulumi, or a user's own. */
export interface Job extends Claim {
  /** The path of the CLI. */
  pulumi: string;
  args: string[];
  /** A user's program and its arguments, which run in place of the CLI. Its output is the run's log. */
  command?: string[];
  /** The store knows nothing of the run, and its result goes to the worker. Only a command can run so. */
  unrecorded?: true;
  layout: Layout;
  /** The folders that hold the version's files. Paths in a program's error are shown relative to them. */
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
  /** A state to import, and its file. The runner writes it, since it must name the runner's own server. */
  imports?: { file: string; state: State };
  /** The setting `state.references`. */
  references?: Settings["state"]["references"];
  /** For a destroy: a reference to a stack that is gone, or that the run may not read, gets what it read last time. */
  recallsReferences?: boolean;
  /** If `state` stands in for another backend, the layout with which stack references reach that one. */
  standsInFor?: Layout;
  /** Later cloud tokens, which replace those in the layout's files before they expire. */
  renewals?: Renewal[];
  /** Present for the commands that emit engine events. Only those can be interrupted. */
  events?: EventOptions;
  /** Present if our own program host runs the program. Otherwise Pulumi starts its own language host. */
  program?: ModuleJob | ProjectJob;
  /** The command runs no program. The runner answers as the language host, which saves the engine starting one. */
  withoutLanguage?: boolean;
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

export type ProjectJob = ((NodeStart & { kind: "node" }) | (PythonStart & { kind: "python" })) & { plugins: Plugin[] };

export interface ModuleJob {
  kind: "module";
  moduleCode: ModuleCode;
  inputs: JsonObject;
  secrets: Record<string, string>;
  organization: string;
  project: string;
  stack: string;
}

/** The worker's first message to a runner. */
export interface Setup {
  databaseUrl: string;
  /** The sandbox's launcher, if runs go in a sandbox. */
  launcher?: SandboxLauncher;
}

/** Every later message to a runner: run a job, or start the processes that the next job will need. */
export type Order = { job: Job } | { prepare: HostPlan | "withoutHost" };

/** What a runner tells its worker. */
export type RunnerMessage =
  /** The store's answer to the job's claim. */
  | { answer: ClaimAnswer }
  /** The runner has failed, and exits. */
  | { error: string }
  /** The run's result is on record, or else comes with this message. */
  | { ended: true; result?: RunRecord }
  /** The runner has cleaned up, or has prepared a workspace for a host. It exits if it is not `reusable`. */
  | { reusable: boolean };

/** The engine's request to run a program. */
export interface RunRequest {
  organization: string;
  project: string;
  stack: string;
  dryRun: boolean;
  parallel: number;
  /** The addresses of the engine's two gRPC services. */
  monitor: string;
  engine: string;
  config: Record<string, string>;
  secretKeys: string[];
}

/** A runner's first message to the host of a module. The second is the `RunRequest`. */
export type HostStart = ModuleJob & { cwd: string; env: Record<string, string> };

/** What the host of a module tells its runner: first that it is ready, and later how the program ended. */
export type HostMessage = { ready: true } | { failure: string; causedByEngine: boolean } | { done: true };

/** A runner's first message to the host of a project. */
export interface ProjectOrder {
  start: NodeStart | PythonStart;
}

/**
 * A runner's second message to the host of a project. It has the run's real path and variables, which a host that was
 * started ahead does not know yet.
 */
export interface ProjectRun {
  request: RunRequest;
  /** The folder of the project's Pulumi.yaml. */
  rootFolder: string;
  cwd: string;
  env: Record<string, string>;
}
