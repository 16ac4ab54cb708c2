// When a cron expression is due in a time zone. cron-parser is asked only for wall-clock times, because near a change
// of the clocks its answer in a zone depends on the time from which it searches.
import { CronExpressionParser } from "cron-parser";
import { memoize, uniq } from "es-toolkit";
import { DAY_MS } from "../limits.js";

const HOURS_PER_DAY = 24;

/**
 * The first time after `after` at which the expression is due. As in crontab, a time that the clocks skip is due as
 * late as they have jumped, and one that they repeat is due only the first time, unless it is due in every hour.
 */
export function nextOccurrence(cron: string, timeZone: string, after: number): number {
  // A wall-clock time is written as the instant at which a clock in UTC shows it.
  const currentDate = after + Math.min(...offsetsAround(after, timeZone));
  const wallTimes = CronExpressionParser.parse(cron, { currentDate, tz: "UTC" });
  const isHourly = wallTimes.fields.hour.values.length === HOURS_PER_DAY;
  let first = Infinity;
  while (true) {
    const wallTime = wallTimes.next().getTime();
    const offsets = offsetsAround(wallTime, timeZone);
    if (wallTime - Math.max(...offsets) >= first) return first;

    const candidates = offsets.map((offset) => wallTime - offset);
    const shown = candidates.filter((instant) => instant + offsetAt(instant, timeZone) === wallTime);
    // A skipped time is never shown. It is read with the offset from before the change.
    const instants = shown.length > 0 ? shown : candidates;
    const due = isHourly ? shown : instants.slice(0, 1);
    first = Math.min(first, ...due.filter((instant) => instant > after));
  }
}

/** The zone's offset, or if the clocks change within a day of `time`, the one before and the one after. */
function offsetsAround(time: number, timeZone: string): number[] {
  return uniq([offsetAt(time - DAY_MS, timeZone), offsetAt(time + DAY_MS, timeZone)]);
}

const offsetFormatOf = memoize(
  (timeZone: string) => new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" }),
);

/** How many milliseconds the zone's clocks are ahead of UTC. */
function offsetAt(instant: number, timeZone: string): number {
  const offset = /GMT([+-]\d\d:\d\d)/.exec(offsetFormatOf(timeZone).format(instant))?.[1] ?? "Z";
  return -Date.parse(`1970-01-01T00:00:00${offset}`);
}
