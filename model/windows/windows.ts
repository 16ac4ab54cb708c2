// When rollouts, repairs and expiry may act: within a stack's maintenance window, and outside every freeze.
import { z } from "zod";
import { timeSchema, type Wait } from "../deployments/deployment.js";
import { textSchema } from "../deployments/request.js";
import { isCron } from "../stacks/cron.js";
import { nextOccurrence } from "./occurrences.js";

const MINUTE_MS = 60_000;
/** Freezes could cover each of a window's openings. After this many, the search stops at the one that it has reached. */
const MOST_STEPS = 1000;

function isTimeZone(timeZone: string): boolean {
  try {
    new Intl.DateTimeFormat("en", { timeZone });
    return true;
  } catch {
    return false;
  }
}

export const windowSchema = z.strictObject({
  cron: z.string().refine(isCron, 'expected five cron fields, such as "0 2 * * SAT"').describe("When it opens"),
  minutes: z.number().int().min(1).max(44_640).describe("How long it stays open"),
  timezone: z.string().refine(isTimeZone, "expected a time zone, such as Europe/Berlin").default("UTC"),
});
export type MaintenanceWindow = z.infer<typeof windowSchema>;

export const windowUseSchema = z.object({
  window: windowSchema,
  opensAt: timeSchema.nullable().describe("Null while it is open"),
  stacks: z.array(z.string()),
});
export type WindowUse = z.infer<typeof windowUseSchema>;

export const reasonSchema = textSchema.trim().min(1).max(1000);

const instantSchema = z.iso.datetime({
  offset: true,
  error: "expected a time with its zone, such as 2027-01-04T08:00:00Z",
});

export const freezeRequestSchema = z.strictObject({
  reason: reasonSchema,
  from: instantSchema.optional().describe("Default: now"),
  until: instantSchema,
});
export type FreezeRequest = z.infer<typeof freezeRequestSchema>;

export const freezeSchema = z.object({
  id: z.string(),
  reason: z.string(),
  from: timeSchema,
  until: timeSchema,
  createdBy: z.string(),
});
export type Freeze = z.infer<typeof freezeSchema>;

/** Null if work may start at `now`. Otherwise the first time at which it may, and what keeps it waiting at present. */
export function waitAt(now: number, window: MaintenanceWindow | null, freezes: Freeze[]): Wait | null {
  let time = now;
  let reason: string | undefined;
  for (let step = 0; step < MOST_STEPS; step++) {
    const freeze = freezes.find(({ from, until }) => Date.parse(from) <= time && time < Date.parse(until));
    const next = freeze ? Date.parse(freeze.until) : openingAt(time, window);
    if (next === time) break;
    reason ??= freeze ? `a freeze (${freeze.reason})` : "its maintenance window";
    time = next;
  }
  return reason === undefined ? null : { reason, until: new Date(time).toISOString() };
}

/** `time` itself if the window is open then, and otherwise its next opening. */
function openingAt(time: number, window: MaintenanceWindow | null): number {
  if (!window) return time;
  return Math.max(time, nextOccurrence(window.cron, window.timezone, time - window.minutes * MINUTE_MS));
}
