import { Semaphore } from "es-toolkit";
import { availableParallelism, hostname, totalmem } from "node:os";
import { join } from "node:path";
import type { EngineHost } from "../activities/session/context.js";
import { bareEnvironment } from "../engine/credentials/environment.js";
import { Launcher } from "../engine/launcher.js";
import type { Pulumi } from "../engine/pulumi.js";
import type { Settings } from "../model/settings.js";
import { databaseUrlOf } from "../service/open.js";
import type { Service } from "../service/service.js";
import { openBackends } from "./backend.js";
import { chooseRunsRoot } from "./runs-root.js";

/** The memory that one engine needs, with its providers and its program. */
const BYTES_PER_ENGINE = 512 * 1024 * 1024;

/** An engine mostly waits for a cloud, so there can be more engines than cores. */
function defaultSlots(): number {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  const byCores = Math.max(4, 2 * availableParallelism());
  // One engine's share is left for the worker itself.
  const byMemory = Math.floor(memory / BYTES_PER_ENGINE) - 1;
  return Math.max(1, Math.min(byCores, byMemory));
}

export function placesOf({ dataDir, env }: Settings): Pick<EngineHost, "workRoot" | "pluginsDir"> {
  // The work folder is named after the host, since containers may share the data directory and cannot see each
  // other's processes.
  return { workRoot: join(dataDir, "work", hostname()), pluginsDir: join(env.PULUMI_HOME || dataDir, "plugins") };
}

export async function createEngineHost(service: Service, pulumi: Pulumi): Promise<EngineHost> {
  const { settings } = service;
  const place = { ...placesOf(settings), pulumi };
  const slots = settings.engine.slots ?? defaultSlots();
  const runnersLog = join(settings.dataDir, "logs", `runners-${hostname()}.log`);
  return {
    ...service,
    ...place,
    backends: await openBackends(settings, service.store.db, place),
    runsRoot: await chooseRunsRoot(service),
    site: place.workRoot,
    slots,
    shortCommands: new Semaphore(slots),
    checkCommands: new Semaphore(slots),
    launcher: new Launcher(
      place.workRoot,
      bareEnvironment(settings),
      { databaseUrl: databaseUrlOf(settings), launcher: service.codeCache.sandbox?.launcher },
      settings.engine.prestart,
      runnersLog,
    ),
  };
}
