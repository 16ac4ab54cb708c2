import { Context as Activity, ApplicationFailure } from "@temporalio/activity";
import type { Progress } from "../model/deployment.js";
import { canonical } from "../model/json.js";
import type { Context } from "./context.js";

interface Pulse {
  closing: AbortSignal;
  startedAt: number;
  shownAt: number;
  shown?: string;
  progress?: Progress;
}

const pulses: WeakMap<Activity, Pulse> = new WeakMap();

/** Heartbeats on a timer for as long as `work` runs, so that a quiet engine is not taken for a dead worker. */
export async function withHeartbeat<T>({ settings, closing }: Context, work: () => Promise<T>): Promise<T> {
  const activity = Activity.current();
  const pulse: Pulse = { closing, startedAt: Date.now(), shownAt: Date.now() };
  pulses.set(activity, pulse);
  const timer = setInterval(() => activity.heartbeat(pulse.progress), settings.temporal.heartbeatSeconds * 1000);
  try {
    return await work();
  } finally {
    clearInterval(timer);
  }
}

/**
 * Puts progress into the next heartbeat. A workflow cannot read heartbeats, so it is signalled too, for its `progress`
 * query and its page in the UI: ever more rarely, since each signal stays in its history.
 */
export function reportProgress({ requests }: Context, id: string, stackId: string, progress: Progress): void {
  const activity = Activity.current();
  const [pulse, now] = [pulses.get(activity), Date.now()];
  if (!pulse) return;
  pulse.progress = progress;
  if (canonical(progress) === pulse.shown || now - pulse.shownAt < Math.max(2000, (now - pulse.startedAt) / 30)) return;
  [pulse.shown, pulse.shownAt] = [canonical(progress), now];
  requests.showProgress(id, stackId, progress);
}

/**
 * Gives the activity up when Temporal no longer expects it, or when the worker shuts down and need not stay. The engine
 * is left alone either way. A request to cancel is no reason: the stop flag carries that, and the activity reports
 * what really happened.
 */
export function leaveIfUnwanted(stayThroughShutdown: boolean): void {
  const activity = Activity.current();
  const { notFound, timedOut, reset, paused } = activity.cancellationDetails ?? {};
  const closing = pulses.get(activity)?.closing.aborted && !stayThroughShutdown;
  if (notFound || timedOut || reset || paused || closing) {
    throw ApplicationFailure.create({ type: "handover", message: "Left to another worker.", nextRetryDelay: 1 });
  }
}
