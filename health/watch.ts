import { limitAsync, memoize } from "es-toolkit";
import { setTimeout as sleep } from "node:timers/promises";
import type { ClusterReader } from "../kubernetes/reader.js";
import { healthStatuses, type HealthRule, type HealthVerdict, type ObjectHealth } from "../model/deployments/health.js";
import { openCluster } from "./clusters.js";
import type { Confinement } from "./confinement.js";
import { defaultPatience, observe, unreadable, type Observation, type Patience } from "./observe.js";
import { targetsOf, type StateResource, type Target } from "./targets.js";

export interface WatchOptions {
  resources: StateResource[];
  /** The variables of the deployment's profiles. Credential plugins get these, `files` and PATH, and nothing else. */
  env: Record<string, string>;
  files: Record<string, string>;
  confinement?: Confinement;
  rules: HealthRule[];
  /** Even at zero, every object is read once. */
  timeoutMs: number;
  /** Turns the verdict `suspended` into `degraded`. */
  failOnSuspended: boolean;
  /** When it aborts, the call rejects with its reason. */
  signal: AbortSignal;
  /** Called whenever a status or a message changes. */
  onProgress(objects: ObjectHealth[]): void;
  /** What an earlier watch of the same state saw. A Job that had completed by then may have been removed since. */
  seenBefore?: ObjectHealth[];
  /** Default: 5 s and 60 s. */
  patience?: Patience;
}

interface HealthResult {
  verdict: HealthVerdict;
  /** The worst come first. */
  objects: ObjectHealth[];
  message: string;
}

interface Watched {
  target: Target;
  /** The latest reading. */
  seen: Observation;
  /** When the present trouble began, by `performance.now()`. */
  troubleSince: number;
}

type ReaderFor = (provider: Target["provider"]) => Promise<ClusterReader>;

const readsAtOnce = 8;
/** The first reading gets this long, however short the timeout. */
const shortestWaitMs = 20_000;
/** `setTimeout` fires at once when it is given more than this. */
const longestTimerMs = 2 ** 31 - 1;
/** The pause between rounds grows by this much each round, up to `longestPauseMs`. */
const pauseStepMs = 250;
const longestPauseMs = 2_000;
/** Objects that have settled are read again only once in this many rounds. */
const roundsPerFullReading = 10;
const maxMessageLength = 1_000;
const maxObjectsInSummary = 3;

/**
 * Waits until every object of a stack is Healthy or paused, one fails, or time is up.
 *
 * It polls, because a poll survives a restart of the API server with no extra work. It stores nothing, so if its
 * worker dies, another can simply call it again.
 */
export async function watchHealth(options: WatchOptions): Promise<HealthResult> {
  // Cuts off the reads that are in flight, when time is up or the caller cancels.
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const timer = setTimeout(abort, Math.min(Math.max(options.timeoutMs, shortestWaitMs), longestTimerMs));
  options.signal.addEventListener("abort", abort);
  const run = { env: options.env, files: options.files, signal: stop.signal };
  // The objects of one provider share a connection.
  const readers = new Map<Target["provider"], Promise<ClusterReader>>();
  const readerFor: ReaderFor = memoize((provider) => openCluster(provider, run, options.confinement), {
    cache: readers,
  });
  try {
    return await poll(options, readerFor, stop.signal);
  } finally {
    clearTimeout(timer);
    options.signal.removeEventListener("abort", abort);
    abort();
    for (const opened of await Promise.allSettled(readers.values())) {
      if (opened.status === "fulfilled") opened.value.close();
    }
  }
}

async function poll(options: WatchOptions, readerFor: ReaderFor, stop: AbortSignal): Promise<HealthResult> {
  const { rules, seenBefore = [], patience = defaultPatience } = options;
  const deadline = performance.now() + options.timeoutMs;
  const all = targetsOf(options.resources, rules)
    .filter((target) => !hasCompleted(target, seenBefore))
    .map(notYetRead);
  const read = limitAsync((item: Watched) => readAgain(item, readerFor, rules, stop), readsAtOnce);

  let lastReport = "";
  let toRead = all;
  for (let round = 1; ; round++) {
    options.signal.throwIfAborted();
    await Promise.all(toRead.map((item) => read(item)));
    options.signal.throwIfAborted();

    const objects = all.map(healthOf).sort(worstFirst);
    const report = JSON.stringify(objects);
    if (report !== lastReport) options.onProgress(objects);
    lastReport = report;

    const now = performance.now();
    const failed = all.filter(({ seen, troubleSince }) => seen.trouble && now - troubleSince >= patience[seen.trouble]);
    if (failed.length > 0) return { verdict: "degraded", objects, message: summary(failed.map(healthOf)) };
    if (now >= deadline || stop.aborted) return conclude(objects, options);

    const waiting = all.filter(({ seen }) => !isSettled(seen));
    if (waiting.length === 0) {
      // An object may have broken since it was last read, so the gate passes only on a round that read them all.
      if (toRead.length === all.length) return conclude(objects, options);
      toRead = all;
    } else {
      toRead = round % roundsPerFullReading === 0 ? all : waiting;
      const pauseMs = Math.min(pauseStepMs * round, longestPauseMs, deadline - now);
      await sleep(pauseMs, undefined, { signal: stop }).catch(() => undefined);
    }
  }
}

function hasCompleted(target: Target, seenBefore: ObjectHealth[]): boolean {
  const isIt = ({ kind, name, namespace }: ObjectHealth): boolean =>
    kind === target.kind && name === target.name && namespace === target.namespace;
  return target.kind === "Job" && seenBefore.find(isIt)?.status === "Healthy";
}

function notYetRead(target: Target): Watched {
  return { target, seen: { status: "Unknown", message: "its cluster has not answered" }, troubleSince: 0 };
}

async function readAgain(item: Watched, readerFor: ReaderFor, rules: HealthRule[], stop: AbortSignal): Promise<void> {
  if (stop.aborted) return;
  const seen = await readerFor(item.target.provider).then(
    (reader) => observe(item.target, reader, rules, item.seen),
    // The provider has no usable kubeconfig, and waiting will not give it one.
    (error: unknown) => unreadable(error, "degradedMs"),
  );
  // A read that was cut off must not replace the last real one.
  if (stop.aborted) return;
  if (seen.trouble !== item.seen.trouble) item.troubleSince = performance.now();
  item.seen = seen;
}

function isSettled({ status, resumes }: Observation): boolean {
  return status === "Healthy" || (status === "Suspended" && !resumes);
}

/** The verdict once everything has settled, or time is up. */
function conclude(objects: ObjectHealth[], options: WatchOptions): HealthResult {
  const notHealthy = objects.filter(({ status }) => status !== "Healthy");
  if (notHealthy.length === 0) return { verdict: "healthy", objects, message: `Healthy objects: ${objects.length}` };
  if (notHealthy.every(({ status }) => status === "Suspended")) {
    return { verdict: options.failOnSuspended ? "degraded" : "suspended", objects, message: summary(notHealthy) };
  }
  const verdict = notHealthy.some(({ status }) => status === "Degraded") ? "degraded" : "timeout";
  return { verdict, objects, message: `Not healthy in time. ${summary(notHealthy)}` };
}

function healthOf({ target, seen }: Watched): ObjectHealth {
  const { kind, name, namespace } = target;
  const identity = namespace ? { kind, name, namespace } : { kind, name };
  return { ...identity, status: seen.status, message: seen.message.slice(0, maxMessageLength) };
}

function worstFirst(a: ObjectHealth, b: ObjectHealth): number {
  return healthStatuses.indexOf(b.status) - healthStatuses.indexOf(a.status);
}

function summary(objects: ObjectHealth[]): string {
  const sentences = objects.slice(0, maxObjectsInSummary).map(({ kind, name, namespace, status, message }) => {
    const fullName = namespace ? `${namespace}/${name}` : name;
    return `${kind} ${fullName} is ${status}: ${message}`;
  });
  if (objects.length > maxObjectsInSummary) sentences.push(`And ${objects.length - maxObjectsInSummary} more`);
  return sentences.join(". ");
}
