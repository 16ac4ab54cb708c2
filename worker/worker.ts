import type { NativeConnectionOptions } from "@temporalio/worker";
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { createActivities } from "../activities/index.js";
import type { EngineHost } from "../engine/context.js";
import { openPulumi } from "../engine/pulumi.js";
import { checkRules } from "../health/custom.js";
import { messageOf } from "../model/errors.js";
import type { Service } from "../service/service.js";
import { withdrawWorker } from "../service/workers.js";
import { countLiveRuns } from "../store/runs.js";
import { runBackgroundTasks } from "./background.js";
import { createEngineHost } from "./engine-host.js";
import { runTemporalWorkers } from "./temporal-workers.js";
import { openEndpoints } from "./webhooks.js";

export interface WorkerOptions {
  /** Stackyard's. */
  version: string;
  pulumiPath: string;
  /** How to reach Temporal. */
  connection: NativeConnectionOptions;
  stop: AbortSignal;
  onReady?: () => void;
}

const RUNNER_POLL_MS: number = 250;

/**
 * Runs a worker until `stop` aborts. It then takes no new work, and resolves once the runners on its host have ended,
 * since a container that stops takes them with it.
 */
export async function runWorker(service: Service, options: WorkerOptions): Promise<void> {
  const { settings, log } = service;
  checkRules(settings.health.rules);
  const [pulumi, endpoints] = await Promise.all([openPulumi(options.pulumiPath), openEndpoints(settings)]);
  const host = await createEngineHost(service, pulumi);

  const pollingEnded = new AbortController();
  const closing = AbortSignal.any([options.stop, pollingEnded.signal]);
  setMaxListeners(0, closing);
  const background = runBackgroundTasks(host, endpoints, options.version, closing);
  try {
    await runTemporalWorkers(service, {
      connection: options.connection,
      activities: createActivities(host, closing),
      slots: host.slots,
      signal: closing,
      onReady: () => {
        log.info({ slots: host.slots, pulumi: pulumi.version }, "worker ready");
        options.onReady?.();
      },
    });
  } finally {
    pollingEnded.abort();
  }
  await Promise.all([background, host.launcher.drain()]);
  await waitForInheritedRunners(host);
  // If the store is down, the worker is listed as silent instead.
  await withdrawWorker(host).catch(() => undefined);
}

/** Runners that an earlier worker left on this host are not this one's children, so only the store knows of them. */
async function waitForInheritedRunners({ store, site, log }: EngineHost): Promise<void> {
  try {
    while ((await countLiveRuns(store.db, site)) > 0) await sleep(RUNNER_POLL_MS);
  } catch (error) {
    log.warn(`Cannot tell whether an earlier worker's runners are still running: ${messageOf(error)}`);
  }
}
