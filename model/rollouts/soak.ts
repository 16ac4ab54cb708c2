// What keeps a rollout at the end of a wave: the soak, and then a fresh pass of every check.
import type { RolloutPlan } from "./rollout.js";

/** How long a check may be overdue, with nothing else measured either, before the soak counts as unwatched. */
const LONGEST_SILENCE_MS = 60_000;

/** What a rollout knows of its stacks' checks. It watches the members that have succeeded and have checks. */
export interface Watch {
  /** When the next measurement is due. Null if it watches no member. */
  nextDueAt: number | null;
  /** When its soak began, or when it last measured a check. */
  watchedAt: number | null;
  /** A check has yet to pass since the end of the soak, or since the last approval or resume. */
  isUnconfirmed: boolean;
}

type SoakMove = { kind: "soak"; until: number } | { kind: "wait" } | { kind: "stop"; status: "paused"; reason: string };

/** Undefined once the rollout may go on. */
export function holdAfterWave(
  { plan, soakUntil, watch }: { plan: RolloutPlan; soakUntil: number | null; watch: Watch },
  now: number,
): SoakMove | undefined {
  if (plan.soakSeconds > 0) {
    const until = soakUntil ?? Math.ceil(now + plan.soakSeconds * 1000);
    if (until > now) return { kind: "soak", until };
    if (endedUnwatched(until, watch, now)) {
      return { kind: "stop", status: "paused", reason: "no worker ran the checks at the end of the soak" };
    }
  }
  return watch.isUnconfirmed ? { kind: "wait" } : undefined;
}

function endedUnwatched(soakUntil: number, { nextDueAt, watchedAt }: Watch, now: number): boolean {
  if (nextDueAt === null || watchedAt === null) return false;
  const silentSince = Math.max(nextDueAt, watchedAt);
  return silentSince < soakUntil && now - silentSince > LONGEST_SILENCE_MS;
}

/** The end of a soak that goes on after a pause or a halt. The time in which nothing was measured does not count. */
export function resumedSoakEnd(plan: RolloutPlan, soakUntil: number, watchedAt: number, now: number): number {
  const leftMs = Math.min(soakUntil - watchedAt, plan.soakSeconds * 1000);
  return leftMs > 0 ? Math.ceil(now + leftMs) : soakUntil;
}
