// How the service itself is doing. None of this names a stack, so it needs no actor.
import { StackyardError } from "../../model/errors.js";
import { isDiskFull } from "../../model/outage.js";
import { readFigures, type Figures } from "../../store/metrics.js";
import { areAllPaused } from "../deployments/queue.js";
import type { Service } from "../service.js";
import { describeFullStoreDisk } from "./disks.js";
import { countWorkersByPool } from "./workers.js";

export type { Histogram, Labels } from "../../store/metrics.js";

const PING_MS = 500;

/** Throws unless the store answers and has room. Work is accepted without Temporal, so its state is only reported. */
export async function checkReadiness({
  settings,
  store,
  workflows,
}: Service): Promise<{ temporal: "ok" | "unreachable" }> {
  const fullDisk = describeFullStoreDisk(settings);
  if (fullDisk) throw new StackyardError("store_unavailable", fullDisk);
  await areAllPaused(store.db);
  try {
    await workflows.ping(PING_MS);
    return { temporal: "ok" };
  } catch {
    return { temporal: "unreachable" };
  }
}

/** The error to show a caller, for an error of which `isOutage` is true. */
export function explainOutage({ settings }: Service, error: unknown): StackyardError {
  const usualCause = isDiskFull(error) ? "The store's disk is full." : "The store cannot be reached.";
  const cause = describeFullStoreDisk(settings) ?? usualCause;
  return new StackyardError("store_unavailable", `${cause} Try again in a moment.`);
}

export interface Metrics extends Figures {
  workersByPool: Map<string, number>;
}

export async function readMetrics({ store: { db } }: Service): Promise<Metrics> {
  return { ...(await readFigures(db, await areAllPaused(db))), workersByPool: await countWorkersByPool(db) };
}
