import type { Semaphore } from "es-toolkit";
import type { Launcher } from "../../engine/launcher.js";
import type { Pulumi } from "../../engine/pulumi.js";
import type { Progress } from "../../model/deployments/deployment.js";
import type { Service } from "../../service/service.js";
import type { Backend } from "./backends.js";

/** What a worker has for running Pulumi. */
export interface EngineHost extends Service {
  launcher: Launcher;
  pulumi: Pulumi;
  /** The state backends that it can reach. The first is that of new stacks. */
  backends: [Backend, ...Backend[]];
  workRoot: string;
  /** The folder that holds each stack's run folder. */
  runsRoot: string;
  pluginsDir: string;
  /** Identifies this host and work folder. Workers with the same site see each other's runners, and share slots. */
  site: string;
  slots: number;
  /** Limits how many short Pulumi commands run at once. They start no runner, so `slots` does not cover them. */
  shortCommands: Semaphore;
  /** Limits how many checks' commands run at once. They are not recorded as runs, so `slots` does not cover them either. */
  checkCommands: Semaphore;
}

/** What a step needs of the Temporal activity in which it runs. */
export interface Task {
  reportProgress(deploymentId: string, stackId: string, progress: Progress): void;
  /**
   * Throws if the step should be left to another worker: because nobody waits for its result any more, or because this
   * worker shuts down. The engine goes on either way.
   */
  handOverIfUnwanted(options?: { stayThroughShutdown: boolean }): void;
}

/** The worker's resources, together with the activity that is running. */
export interface Context extends EngineHost {
  task: Task;
}
