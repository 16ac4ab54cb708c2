import { availableParallelism, hostname, totalmem } from "node:os";
import { join } from "node:path";
import type { Context } from "../activities/context.js";
import { bareEnvironment } from "../activities/engine/environment.js";
import { Launcher } from "../activities/engine/launcher.js";
import type { Pulumi } from "../activities/engine/pulumi.js";
import { stopDeployment, submitDriftCheck, submitFromWorkflow } from "../client/requests.js";
import { advanceRollout } from "../client/rollouts/advance.js";
import { databaseUrlOf, type Services } from "../client/services.js";
import type { Settings } from "../model/settings.js";
import { backendUrlOf } from "./backend.js";

/** An engine mostly waits for a cloud, and with its providers and its program it takes about half a gigabyte. */
function defaultSlots(): number {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  return Math.max(1, Math.min(Math.max(4, 2 * availableParallelism()), Math.floor(memory / 2 ** 29) - 1));
}

export function placesOf({ dataDir, env }: Settings): Pick<Context, "workRoot" | "pluginsDir"> {
  // By host name, since containers may share the data directory and cannot see each other's processes.
  return { workRoot: join(dataDir, "work", hostname()), pluginsDir: join(env.PULUMI_HOME || dataDir, "plugins") };
}

export function createContext(services: Services, pulumi: Pulumi, closing: AbortSignal): Context {
  const { settings, store, registry, temporal, log } = services;
  const places = placesOf(settings);
  return {
    ...{ settings, store, registry, log, pulumi, closing, ...places },
    backendUrl: backendUrlOf(settings),
    site: places.workRoot,
    slots: settings.engine.slots ?? defaultSlots(),
    launcher: new Launcher(
      places.workRoot,
      bareEnvironment(settings),
      databaseUrlOf(settings),
      settings.engine.prestart,
    ),
    requests: {
      deploy: (argument, key) => submitFromWorkflow(services, argument, key),
      checkDrift: (stackId) => submitDriftCheck(services, stackId),
      stop: async (id, force) => void (await stopDeployment(services, id, force)),
      advanceRollout: (id) => advanceRollout(services, id),
      showProgress: (id, stackId, progress) => temporal.showProgress(id, stackId, progress),
    },
  };
}
