import { nextMoveAfterUp, type TimedReading } from "../model/checks/rules.js";
import type { ChecksWait } from "../model/deployments/plan.js";
import { cancelledError, errorFrom } from "../model/errors.js";
import { beginChecks, recordMeasurement } from "../service/checks/record.js";
import { recordStep } from "../service/deployments/steps.js";
import { readStop } from "../store/deployments.js";
import { measure, untilStopped } from "./checks/measure.js";
import { stepTimesOf, Subject } from "./checks/subject.js";
import type { Context } from "./session/context.js";
import { currentRows } from "./session/rows.js";

/** The workflow comes back at least this often, so that it finds a request to stop whose signal was lost. */
const LONGEST_SLEEP_MS = 60_000;

/**
 * The step after an `up`: measures the checks that are due. It throws if one has not passed for good, and says how long
 * to wait if one is still to come. All that it knows is in the store, so another worker can take over at any point.
 */
export async function verifyHealth(context: Context, id: string, kubernetes: boolean = true): Promise<ChecksWait> {
  const checks = await beginChecks(context, id, kubernetes);
  const isCancelled = async (): Promise<boolean> => Boolean(await readStop(context.store.db, id));
  while (true) {
    const { row, stack } = await currentRows(context, id);
    const now = Date.now();
    const move = nextMoveAfterUp(checks, row.checks ?? [], { ...stepTimesOf(context, row), now });
    if (move.kind === "end") {
      if (move.error) throw errorFrom(move.error);
      await recordStep(context, id, { name: "verifyHealth", status: "succeeded" });
      return null;
    }
    if (row.stop) throw cancelledError();
    if (move.kind === "wait") return { sleepMs: Math.min(move.until - now, LONGEST_SLEEP_MS) };

    const { check } = move;
    const measureOnce = (signal: AbortSignal): Promise<TimedReading> =>
      measure(new Subject(context, stack, row, signal), check);
    const reading = await untilStopped(context, measureOnce, isCancelled);
    await recordMeasurement(context, { of: row, check, trigger: "up", reading });
  }
}
