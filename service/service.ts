// The application layer. Each thing that can be asked of Stackyard is one function in this folder. It takes the
// actor who asks, authorises it, applies the model's rule and writes, in one transaction.
import type { Logger } from "pino";
import type { Trigger } from "../model/checks/measurement.js";
import type { Progress } from "../model/deployments/deployment.js";
import type { Settings } from "../model/settings.js";
import type { WorkflowCondition } from "../model/workflow-condition.js";
import type { CodeCache } from "../programs/versions/code-cache.js";
import type { Store } from "../store/store.js";
import type { Watcher } from "../store/watcher.js";

/** What the service's functions work with. The API and the worker each have one. */
export interface Service {
  settings: Settings;
  store: Store;
  watcher: Watcher;
  codeCache: CodeCache;
  workflows: Workflows;
  log: Logger;
}

/**
 * All that Stackyard asks of Temporal. The store is the record, and a signal only tells a workflow to read it. So the
 * calls that send one never throw: a signal that fails is logged, and the sweep sends it again.
 */
export interface Workflows {
  /** `abandoned` is a deployment that has started and has no running workflow. */
  wakeStack(stackId: string, abandoned?: string | null): Promise<void>;
  wakeRollout(id: string): Promise<void>;
  signalDeployment(id: string, signal: "wake" | "cancel" | "forceCancel"): Promise<void>;
  showProgress(deploymentId: string, stackId: string, progress: Progress): void;

  /** Looks at the workflow, and starts it again from the store if it is stuck. */
  keepRunning(workflowId: string): Promise<WorkflowCondition>;
  /** Has a worker of the pool read the stack's outputs with their secrets, and returns what `handOverOutputs` made of them. */
  revealOutputs(stackId: string, pool: string): Promise<string>;
  /** The same for what `pulumi stack export` prints. */
  exportState(stackId: string, showSecrets: boolean, pool: string): Promise<string>;
  /** Has a worker of the pool run the checks of this deployment. It throws if Temporal does not take the request. */
  startChecks(deploymentId: string, pool: string, trigger: Trigger): Promise<void>;
  /** Deletes the stack's schedule, and the histories of its queue and its deployments. */
  deleteHistories(stackId: string, deploymentIds: string[]): Promise<void>;
  /** Null removes the schedule. */
  setDriftSchedule(stackId: string, cron: string | null): Promise<void>;
  /** Given each stack's cron expression, it returns the stacks whose schedule is missing or was made from another. */
  findStaleSchedules(crons: Map<string, string>): Promise<string[]>;
  /** It never throws: a failure is logged, and workflows then set no search attributes. */
  registerSearchAttributes(): Promise<void>;
  /** Whether the last `registerSearchAttributes` left them all in place. */
  hasSearchAttributes(): boolean;
  /** Throws unless the server answers in time and has the namespace. */
  ping(milliseconds?: number): Promise<void>;
  close(): Promise<void>;
}
