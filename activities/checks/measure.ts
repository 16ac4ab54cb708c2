// Takes one measurement of any kind of check.
import { setMaxListeners } from "node:events";
import type { Check } from "../../model/checks/check.js";
import type { Reading } from "../../model/checks/measurement.js";
import type { TimedReading } from "../../model/checks/rules.js";
import { cancelledError, messageOf, StackyardError } from "../../model/errors.js";
import { isOutage } from "../../model/outage.js";
import { printable, startOf } from "../../model/text/printable.js";
import type { Context } from "../session/context.js";
import { measureCommand } from "./command.js";
import { measureHttp } from "./http.js";
import { measureKubernetes } from "./kubernetes.js";
import { measurePrometheus } from "./prometheus.js";
import type { Subject } from "./subject.js";

const LONGEST_TEXT = 5000;
const STOP_POLL_MS = 200;

export async function measure(subject: Subject, check: Check): Promise<TimedReading> {
  const startedAt = Date.now();
  const reading = await read(subject, check).catch((error: unknown) => readingAfter(error, subject));
  const toShow = (text: string): string => printable(startOf(text, LONGEST_TEXT));
  const texts = { message: toShow(reading.message), sent: reading.sent && toShow(reading.sent) };
  return { ...reading, ...texts, startedAt, finishedAt: Date.now() };
}

function read(subject: Subject, check: Check): Promise<Reading> {
  if (check.http !== undefined) return measureHttp(subject, check, check.http);
  if (check.prometheus !== undefined) return measurePrometheus(subject, check, check.prometheus);
  if (check.run !== undefined) return measureCommand(subject, check, check.run);
  return measureKubernetes(subject);
}

/** A check that could not be run is inconclusive. In a deployment, other errors end or repeat the step as usual. */
function readingAfter(error: unknown, { context, signal, isStep, stack }: Subject): Reading {
  signal.throwIfAborted();
  const isExpected = error instanceof StackyardError;
  if (isOutage(error) || (isStep && !(isExpected && error.code === "check_inconclusive"))) throw error;
  if (isExpected) return { outcome: "inconclusive", message: error.message };
  context.log.error({ stack: stack.id }, `A check could not be run: ${messageOf(error)}`);
  return { outcome: "inconclusive", message: "It could not be run. The worker's log has the reason." };
}

/**
 * Gives `work` a signal that aborts when the activity is handed over to another worker, or `isCancelled` says so. Work
 * goes on through an outage of the store.
 */
export async function untilStopped<T>(
  { task }: Context,
  work: (signal: AbortSignal) => Promise<T>,
  isCancelled?: () => Promise<boolean>,
): Promise<T> {
  const throwIfStopped = async (): Promise<void> => {
    task.handOverIfUnwanted();
    if (await isCancelled?.()) throw cancelledError();
  };
  const stop = new AbortController();
  // All the measurements of a batch listen to it.
  setMaxListeners(0, stop.signal);
  const poll = setInterval(() => {
    throwIfStopped().catch((reason: unknown) => isOutage(reason) || stop.abort(reason));
  }, STOP_POLL_MS);
  try {
    return await work(stop.signal);
  } finally {
    clearInterval(poll);
  }
}
