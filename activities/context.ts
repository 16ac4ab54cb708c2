import type { Logger } from "pino";
import type { Progress } from "../model/deployment.js";
import type { RolloutWait } from "../model/plan.js";
import type { Settings } from "../model/settings.js";
import type { Registry } from "../programs/registry/index.js";
import type { Store } from "../store/store.js";
import type { Launcher } from "./engine/launcher.js";
import type { Pulumi } from "./engine/pulumi.js";

/** What the worker hands to its activities. */
export interface Context {
  settings: Settings;
  log: Logger;
  store: Store;
  registry: Registry;
  launcher: Launcher;
  pulumi: Pulumi;
  backendUrl: string;
  workRoot: string;
  pluginsDir: string;
  /** This host and work folder. Workers with the same site can see each other's runners, and share its slots. */
  site: string;
  slots: number;
  /** Aborts when the worker starts to shut down. */
  closing: AbortSignal;
  /** Activities ask for work through these, since only `client/` knows how. */
  requests: {
    deploy(argument: unknown, key: string): Promise<string>;
    checkDrift(stackId: string): Promise<void>;
    stop(id: string, force: boolean): Promise<void>;
    advanceRollout(id: string): Promise<RolloutWait>;
    showProgress(deploymentId: string, stackId: string, progress: Progress): void;
  };
}
