import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { openPulumi } from "../activities/engine/pulumi.js";
import { sweepWorkspaces } from "../activities/engine/workspace.js";
import { checkRules } from "../activities/health/custom.js";
import { createActivities } from "../activities/index.js";
import { submitExpired, syncSchedules } from "../client/requests.js";
import type { Services } from "../client/services.js";
import { pruneBefore } from "../store/events.js";
import { takeTurn } from "../store/flags.js";
import { countLiveRuns } from "../store/runs.js";
import { backendUrlOf, requireSharedState } from "./backend.js";
import { createContext } from "./context.js";
import { repeat } from "./repeat.js";
import { sweep } from "./sweep.js";
import { runTemporalWorkers } from "./temporal-workers.js";
import { deliverWebhooks, openEndpoints } from "./webhooks.js";

/**
 * Runs a worker until `stop` aborts. It then takes no new work, and resolves once the runners on its host have ended,
 * since a container that stops takes them with it.
 */
export async function runWorker(
  services: Services,
  pulumiPath: string,
  stop: AbortSignal,
  onReady: () => void = () => undefined,
): Promise<void> {
  const { settings, store, log } = services;
  checkRules(settings.health.rules);
  await requireSharedState(store.db, backendUrlOf(settings));
  const [pulumi, endpoints] = await Promise.all([openPulumi(pulumiPath), openEndpoints(settings)]);
  const failed = new AbortController();
  const signal = AbortSignal.any([stop, failed.signal]);
  setMaxListeners(0, signal);
  const context = createContext(services, pulumi, signal);

  const periodMs = settings.sweepSeconds * 1000;
  const every = (name: string, work: () => Promise<boolean | void>): Promise<void> =>
    repeat({ name, periodMs, log, signal }, work);
  const inTurn = (name: string, work: () => Promise<void>): Promise<void> =>
    every(name, async () => ((await takeTurn(store.db, name, periodMs)) ? work() : undefined));
  const chores = [
    inTurn("sweep", () => sweep(services)),
    inTurn("expiry", () => submitExpired(services)),
    inTurn("schedules", () => syncSchedules(services)),
    every("work folders", () => sweepWorkspaces(context.workRoot)),
    every(
      "retention",
      async () => (await pruneBefore(store.db, Math.round(Date.now() - settings.logRetentionDays * 86_400_000))) > 0,
    ),
    deliverWebhooks(services, endpoints, signal),
  ];

  const ready = (): void => {
    log.info({ slots: context.slots, pulumi: pulumi.version }, "worker ready");
    onReady();
  };
  await runTemporalWorkers(services, {
    activities: createActivities(context),
    slots: context.slots,
    signal,
    onReady: ready,
  }).finally(() => failed.abort());
  await Promise.all([...chores, context.launcher.drain()]);
  // Those that an earlier worker left on this host are not its children.
  while (await countLiveRuns(store.db, context.site).catch(() => 0)) await sleep(250);
}
