// The loops that a worker runs besides Temporal's tasks.
import { readDueInventory } from "../activities/read-inventory.js";
import type { EngineHost } from "../activities/session/context.js";
import { pruneStateCopies } from "../activities/state/prune-copies.js";
import { sweepSpareCopies } from "../engine/workspace/stack-folder.js";
import { sweepWorkspaces } from "../engine/workspace/workspace.js";
import { DAY_MS } from "../model/limits.js";
import type { Settings } from "../model/settings.js";
import { pruneAudit } from "../service/audit/log.js";
import { pruneBefore } from "../service/deployments/retention.js";
import { pruneTokens } from "../service/identity/tokens.js";
import { describeFullWorkerDisk } from "../service/monitoring/disks.js";
import { forgetSilentWorkers, reportWorker } from "../service/monitoring/workers.js";
import { queueSettlements } from "../service/orphans/settlement.js";
import { repeat } from "../service/repeat.js";
import { watchStore } from "../service/runs/outages.js";
import { auditSchedules, syncSchedules } from "../service/stacks/drift.js";
import { queueStaleUps } from "../service/stacks/on-stale.js";
import { dropUnclaimedOutputs } from "../service/state/handover.js";
import { pruneStateVersions } from "../service/state/lifetime.js";
import { sweep } from "../service/sweep.js";
import { COLLECT_PERIOD_MS, collectVersions, sweepHostCache } from "../service/versions/collect.js";
import { takeTurn } from "../store/leases.js";
import { pruneMeasurements } from "../store/measurements.js";
import { pruneRevisions } from "../store/shared-values.js";
import type { Endpoint } from "./endpoints.js";
import { deliverWebhooks } from "./webhooks.js";

/** Slow work, such as listing every schedule, is done once in this many sweeps. */
const SWEEPS_PER_ROUND = 12;

interface Loop {
  name: string;
  periodMs: number;
  /** One worker runs it in each period, and not all of them. */
  exclusive?: true;
  /** The tasks run one after another. If one returns true it has more to do, and the loop runs again at once. */
  tasks: ((host: EngineHost) => Promise<boolean | void>)[];
}

function loopsOf(host: EngineHost, version: string): Loop[] {
  const often = host.settings.sweepSeconds * 1000;
  const seldom = often * SWEEPS_PER_ROUND;
  const pruneStore = [forgetSilentWorkers, dropHandovers, pruneSharedValues, pruneStateVersions, pruneTokens];
  return [
    { name: "sweep", periodMs: often, exclusive: true, tasks: [queueSettlements, queueStaleUps, sweep, syncSchedules] },
    { name: "store clean-up", periodMs: seldom, exclusive: true, tasks: [...pruneStore, auditSchedules] },
    { name: "versions", periodMs: COLLECT_PERIOD_MS, exclusive: true, tasks: [collectVersions] },
    { name: "presence", periodMs: often, tasks: [() => reportPresence(host, version), diskWatcher(host)] },
    { name: "retention", periodMs: often, tasks: [pruneDeployments, pruneChecks, pruneAudit] },
    { name: "inventories", periodMs: often, tasks: [readDueInventory] },
    { name: "host clean-up", periodMs: often, tasks: [sweepFolders, () => host.workflows.registerSearchAttributes()] },
    { name: "state copies", periodMs: seldom, tasks: [pruneStateCopies] },
    { name: "host cache", periodMs: COLLECT_PERIOD_MS, tasks: [sweepHostCache] },
  ];
}

/** Resolves once `signal` has aborted and the running tasks have ended. */
export async function runBackgroundTasks(
  host: EngineHost,
  endpoints: Endpoint[],
  version: string,
  signal: AbortSignal,
): Promise<void> {
  const loops = loopsOf(host, version).map((loop) =>
    repeat({ ...loop, log: host.log, signal }, () => runOnce(host, loop)),
  );
  await Promise.all([...loops, watchStore(host, signal), deliverWebhooks(host, endpoints, signal)]);
}

/** A task that fails does not keep the others from running. */
async function runOnce(host: EngineHost, { name, periodMs, exclusive, tasks }: Loop): Promise<boolean> {
  if (exclusive && !(await takeTurn(host.store.db, name, periodMs))) return false;
  const errors: unknown[] = [];
  let hasMore = false;
  for (const task of tasks) {
    if (await task(host).catch((error: unknown) => void errors.push(error))) hasMore = true;
  }
  if (errors.length > 0) throw errors[0];
  return hasMore;
}

function reportPresence(host: EngineHost, version: string): Promise<void> {
  const { pulumi, settings, slots, codeCache, site } = host;
  const sandbox = codeCache.sandbox !== undefined;
  return reportWorker(host, site, { version, pulumi: pulumi.version, pool: settings.worker.pool, slots, sandbox });
}

function retainedFrom({ logRetentionDays }: Settings): number {
  return Math.round(Date.now() - logRetentionDays * DAY_MS);
}

async function pruneDeployments({ store, settings }: EngineHost): Promise<boolean> {
  return (await pruneBefore(store.db, retainedFrom(settings))) > 0;
}

function pruneChecks({ store, settings }: EngineHost): Promise<boolean> {
  return pruneMeasurements(store.db, retainedFrom(settings));
}

function pruneSharedValues({ store, settings }: EngineHost): Promise<void> {
  return pruneRevisions(store.db, retainedFrom(settings));
}

function dropHandovers({ store }: EngineHost): Promise<void> {
  return dropUnclaimedOutputs(store.db);
}

async function sweepFolders({ workRoot, runsRoot }: EngineHost): Promise<void> {
  await sweepWorkspaces(workRoot);
  await sweepSpareCopies(runsRoot);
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
