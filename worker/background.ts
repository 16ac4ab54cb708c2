// What a worker does besides Temporal's tasks.
import type { EngineHost } from "../engine/context.js";
import { pruneStateCopies } from "../engine/prune-copies.js";
import { sweepSpareCopies } from "../engine/stack-folder.js";
import { readDueInventory } from "../engine/steps/read-inventory.js";
import { sweepWorkspaces } from "../engine/workspace.js";
import { pruneAudit } from "../service/audit/log.js";
import { describeFullWorkerDisk } from "../service/disks.js";
import { auditSchedules, syncSchedules } from "../service/drift.js";
import { submitExpired } from "../service/expiry.js";
import { pruneTokens } from "../service/identity/tokens.js";
import { watchStore } from "../service/outages.js";
import { dropUnclaimedOutputs } from "../service/outputs-handover.js";
import { repeat } from "../service/repeat.js";
import { pruneBefore } from "../service/retention.js";
import { queueSettlements } from "../service/settlement.js";
import { pruneStateVersions } from "../service/state/lifetime.js";
import { sweep } from "../service/sweep.js";
import { COLLECT_PERIOD_MS, collectVersions, sweepHostCache } from "../service/versions/collect.js";
import { forgetSilentWorkers, reportWorker } from "../service/workers.js";
import { takeTurn } from "../store/service-values.js";
import { pruneRevisions } from "../store/shared-values.js";
import type { Endpoint } from "./endpoints.js";
import { deliverWebhooks } from "./webhooks.js";

const DAY_MS: number = 86_400_000;
/** Listing every schedule is slow, so it is done only once in this many sweeps. */
const SWEEPS_PER_AUDIT: number = 12;

/** Resolves once `signal` has aborted and the tasks in hand have ended. */
export async function runBackgroundTasks(
  host: EngineHost,
  endpoints: Endpoint[],
  version: string,
  signal: AbortSignal,
): Promise<void> {
  const { settings, store, log } = host;
  const facts = {
    version,
    pulumi: host.pulumi.version,
    pool: settings.worker.pool,
    slots: host.slots,
    sandbox: host.library.sandbox !== undefined,
  };
  const periodMs = settings.sweepSeconds * 1000;
  const onEveryWorker = (name: string, task: () => Promise<boolean | void>): Promise<void> =>
    repeat({ name, periodMs, log, signal }, task);
  const onOneWorker = (name: string, task: () => Promise<void>, sweeps: number = 1): Promise<void> =>
    onEveryWorker(name, async () => {
      if (await takeTurn(store.db, name, sweeps * periodMs)) await task();
    });
  const collect = async (): Promise<void> => {
    if (await takeTurn(store.db, "versions", COLLECT_PERIOD_MS)) await collectVersions(host);
    await sweepHostCache(host);
  };
  const retainedFrom = (): number => Math.round(Date.now() - settings.logRetentionDays * DAY_MS);
  const prune = async (): Promise<boolean> => {
    const pruned = await pruneBefore(store.db, retainedFrom());
    return pruned > 0;
  };

  await Promise.all([
    onOneWorker("sweep", () => sweep(host)),
    onEveryWorker("presence", () => reportWorker(host, host.site, facts)),
    onOneWorker("silent workers", () => forgetSilentWorkers(host), SWEEPS_PER_AUDIT),
    onOneWorker("orphans", () => queueSettlements(host)),
    watchStore(host, signal),
    onOneWorker("expiry", () => submitExpired(host)),
    onOneWorker("schedules", () => syncSchedules(host)),
    onOneWorker("schedule audit", () => auditSchedules(host), SWEEPS_PER_AUDIT),
    onOneWorker("unclaimed outputs", () => dropUnclaimedOutputs(store.db), SWEEPS_PER_AUDIT),
    onEveryWorker("search attributes", () => host.workflows.registerSearchAttributes()),
    onEveryWorker("work folders", () => sweepWorkspaces(host.workRoot)),
    onEveryWorker("spare copies", () => sweepSpareCopies(host.runsRoot)),
    onEveryWorker("inventories", () => readDueInventory(host)),
    onEveryWorker("retention", prune),
    onOneWorker("earlier shared values", () => pruneRevisions(store.db, retainedFrom()), SWEEPS_PER_AUDIT),
    onOneWorker("state retention", () => pruneStateVersions(host), SWEEPS_PER_AUDIT),
    repeat({ name: "state copies", periodMs: periodMs * SWEEPS_PER_AUDIT, log, signal }, () => pruneStateCopies(host)),
    onEveryWorker("audit retention", () => pruneAudit(host)),
    onOneWorker("expired tokens", () => pruneTokens(host), SWEEPS_PER_AUDIT),
    repeat({ name: "versions", periodMs: COLLECT_PERIOD_MS, log, signal }, collect),
    onEveryWorker("disk", diskWatcher(host)),
    deliverWebhooks(host, endpoints, signal),
  ]);
}

/** Gives a task that logs when the worker's disk has become nearly full, and when it has room again. */
function diskWatcher({ settings, log }: EngineHost): () => Promise<void> {
  let wasFull = false;
  return () => {
    const full = describeFullWorkerDisk(settings);
    if (full && !wasFull) log.error(`${full} Deployments wait until it has room.`);
    if (!full && wasFull) log.info("the disk has room again");
    wasFull = full !== undefined;
    return Promise.resolve();
  };
}
