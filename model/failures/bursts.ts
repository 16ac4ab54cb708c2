// A burst is a run of failures with one cause. A chat hears of the first at once, and of the rest in one summary.
import type { Operation } from "../deployments/operations.js";

/** A burst ends when its cause has not come up for this long. */
export const BURST_QUIET_MS = 5 * 60_000;
/** One that goes on is ended anyway, so that a chat is never kept silent about it for longer. */
export const LONGEST_BURST_MS = 60 * 60_000;
export const STACKS_NAMED_IN_BURST = 10;

/** The type of a summary's notification. Only chats get it, so no webhook can subscribe to it. */
export const BURST_ENDED = "burst.ended";

export interface BurstSummary {
  cause: string;
  operation: Operation;
  failures: number;
  /** The IDs of the first few stacks. */
  stacks: string[];
  /** The first failure's. */
  message: string;
  durationMs: number;
}
