import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../model/errors.js";
import { healthStatuses, type HealthRule, type HealthVerdict, type ObjectHealth } from "../../model/health.js";
import type { ClusterReader } from "../../programs/components/clusters/reader.js";
import { openCluster } from "./clusters.js";
import { defaultPatience, observe, type Observation, type Patience } from "./observe.js";
import { targetsOf, type ProviderSettings, type StateResource, type Target } from "./targets.js";

export type { StateResource };

export interface WatchOptions {
  resources: StateResource[];
  /** What the deployment's profiles give. Exec credential plugins get these and PATH, and nothing else. */
  env: Record<string, string>;
  files: Record<string, string>;
  rules: HealthRule[];
  /** Even at zero, every object is read once. */
  timeoutMs: number;
  /** Turns the verdict `suspended` into `degraded`. */
  failOnSuspended: boolean;
  /** Rejects the call with its reason. */
  signal: AbortSignal;
  /** Called whenever a status or a message changes. */
  onProgress(objects: ObjectHealth[]): void;
  /** Default: 5 s and 60 s. */
  patience?: Patience;
}

export interface HealthResult {
  verdict: HealthVerdict;
  /** The worst come first. */
  objects: ObjectHealth[];
  message: string;
}

interface Watched {
  target: Target;
  seen: Observation;
  /** When the present trouble began. */
  since: number;
}

const readersAtOnce = 8;
/** A cluster that never answers may hold up the first reading this long, however short the timeout. */
const shortestWaitMs = 20_000;

/**
 * Waits until every object of a stack is Healthy or paused, one fails, or time is up. It polls, since a poll needs no
 * repair after an API server's restart, and it keeps nothing, so another worker can simply call it again.
 */
export async function watchHealth(options: WatchOptions): Promise<HealthResult> {
  const { rules, patience = defaultPatience } = options;
  const deadline = performance.now() + options.timeoutMs;
  const all = targetsOf(options.resources, rules).map((target): Watched => ({
    target,
    seen: { status: "Unknown", message: "its cluster has not answered" },
    since: 0,
  }));
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const timer = setTimeout(abort, Math.min(Math.max(options.timeoutMs, shortestWaitMs), 2 ** 31 - 1));
  options.signal.addEventListener("abort", abort);
  const clusters = new Map<ProviderSettings | undefined, Promise<ClusterReader>>();

  const look = async (item: Watched): Promise<void> => {
    const { provider } = item.target;
    const cluster = clusters.get(provider) ?? openCluster(provider, { ...options, signal: stop.signal });
    clusters.set(provider, cluster);
    const seen = await cluster.then(
      (reader) => observe(item.target, reader, rules, item.seen),
      (error): Observation => ({
        status: "Unknown",
        message: `cannot be read: ${messageOf(error)}`,
        trouble: "degradedMs",
      }),
    );
    // A read that was cut short says less than the one before it.
    if (stop.signal.aborted) return;
    if (seen.trouble !== item.seen.trouble) item.since = performance.now();
    item.seen = seen;
  };

  try {
    let reported = "";
    let due = all;
    for (let round = 1; ; round++) {
      options.signal.throwIfAborted();
      const queue = [...due];
      const reader = async (): Promise<void> => {
        for (let item = queue.shift(); item && !stop.signal.aborted; item = queue.shift()) await look(item);
      };
      await Promise.all(Array.from({ length: readersAtOnce }, reader));
      options.signal.throwIfAborted();

      const objects = all.map(healthOf).sort((a, b) => rank(b) - rank(a));
      if (JSON.stringify(objects) !== reported) options.onProgress(objects);
      reported = JSON.stringify(objects);

      const now = performance.now();
      const failed = all.filter(({ seen, since }) => seen.trouble && now - since >= patience[seen.trouble]);
      if (failed.length > 0) return { verdict: "degraded", objects, message: describe(failed.map(healthOf)) };

      const late = now >= deadline || stop.signal.aborted;
      const waiting = all.filter(({ seen }) => !settled(seen));
      // Settled objects are not polled, so a pass counts only when one round has read them all.
      if (late || (waiting.length === 0 && due.length === all.length)) return conclude(objects, options);
      due = waiting.length > 0 && round % 10 > 0 ? waiting : all;
      if (waiting.length === 0) continue;
      const pause = Math.min(250 * round, 2_000, deadline - now);
      await sleep(pause, undefined, { signal: stop.signal }).catch(() => undefined);
    }
  } finally {
    clearTimeout(timer);
    options.signal.removeEventListener("abort", abort);
    abort();
    await Promise.allSettled([...clusters.values()].map(async (cluster) => (await cluster).close()));
  }
}

function settled({ status, resumes }: Observation): boolean {
  return status === "Healthy" || (status === "Suspended" && !resumes);
}

function conclude(objects: ObjectHealth[], options: WatchOptions): HealthResult {
  const unwell = objects.filter(({ status }) => status !== "Healthy");
  if (unwell.length === 0) return { verdict: "healthy", objects, message: `Healthy objects: ${objects.length}` };
  if (unwell.every(({ status }) => status === "Suspended")) {
    return { verdict: options.failOnSuspended ? "degraded" : "suspended", objects, message: describe(unwell) };
  }
  const verdict = unwell.some(({ status }) => status === "Degraded") ? "degraded" : "timeout";
  return { verdict, objects, message: `Not healthy in time. ${describe(unwell)}` };
}

function healthOf({ target: { kind, name, namespace }, seen: { status, message } }: Watched): ObjectHealth {
  return { kind, name, ...(namespace && { namespace }), status, message: message.slice(0, 1000) };
}

function rank({ status }: ObjectHealth): number {
  return healthStatuses.indexOf(status);
}

function describe(objects: ObjectHealth[]): string {
  const lines = objects
    .slice(0, 3)
    .map(
      ({ kind, name, namespace, status, message }) =>
        `${kind} ${namespace ? `${namespace}/` : ""}${name} is ${status}: ${message}`,
    );
  return lines.join(". ") + (objects.length > 3 ? `. And ${objects.length - 3} more` : "");
}
