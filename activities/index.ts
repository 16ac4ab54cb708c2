import { activityInfo, ApplicationFailure } from "@temporalio/activity";
import { messageOf, StackyardError } from "../model/errors.js";
import { limits } from "../model/limits.js";
import type { EngineStep, StepCall, StepResult } from "../model/plan.js";
import { isOutage } from "../store/connect.js";
import { settleOrphan, stageOrphan } from "./adopt.js";
import { advanceRollout } from "./advance-rollout.js";
import { begin } from "./begin.js";
import { bookkeeping } from "./bookkeeping.js";
import { cancel } from "./cancel.js";
import { cleanup } from "./cleanup.js";
import type { Context } from "./context.js";
import { runStep } from "./engine-step.js";
import { withHeartbeat } from "./heartbeat.js";
import { installPlugins } from "./install-plugins.js";
import { readOutputs } from "./read-outputs.js";
import { review } from "./review.js";
import { verifyHealth } from "./verify-health.js";

const step =
  (name: EngineStep) =>
  (context: Context, call: StepCall): Promise<StepResult> =>
    runStep(context, name, call);

/** These may take long, so they heartbeat. */
const long = {
  installPlugins,
  createStack: step("createStack"),
  refresh: step("refresh"),
  preview: step("preview"),
  up: step("up"),
  destroy: step("destroy"),
  removeStack: step("removeStack"),
  adopt: step("adopt"),
  ...{ verifyHealth, cancel, cleanup, stageOrphan, settleOrphan, readOutputs, advanceRollout },
};

/** These only read and write the store, so they run as local activities, and are tried until they succeed. */
const short = { begin, review, ...bookkeeping };

type Bound<T> = {
  [K in keyof T]: T[K] extends (context: Context, ...args: infer A) => infer R ? (...args: A) => R : never;
};
export type LongActivities = Bound<typeof long>;
export type ShortActivities = Bound<typeof short>;

export function createActivities(context: Context): LongActivities & ShortActivities {
  const bind = (activities: object, isLong: boolean): [string, unknown][] =>
    Object.entries(activities as Record<string, (context: Context, ...args: unknown[]) => Promise<unknown>>).map(
      ([name, activity]) => [
        name,
        (...args: unknown[]) => {
          const work = (): Promise<unknown> => activity(context, ...args);
          return (isLong ? withHeartbeat(context, work) : work()).catch((error: unknown) => {
            throw toFailure(error, isLong);
          });
        },
      ],
    );
  return Object.fromEntries([...bind(long, true), ...bind(short, false)]) as LongActivities & ShortActivities;
}

/** The failure's type is the error's code. Causes and stack traces stay out of history, since nothing masks them. */
function toFailure(error: unknown, mayGiveUp: boolean): ApplicationFailure {
  if (error instanceof ApplicationFailure) return error;
  const [message, { attempt }] = [messageOf(error), activityInfo()];
  if (error instanceof StackyardError) {
    return ApplicationFailure.create({
      type: error.code,
      message,
      nonRetryable: error.code !== "transient" || attempt > limits.retries,
    });
  }
  if (isOutage(error)) return ApplicationFailure.create({ type: "store_unavailable", message });
  return ApplicationFailure.create({
    type: "internal",
    message,
    nonRetryable: mayGiveUp && attempt > 2 * limits.retries,
  });
}
