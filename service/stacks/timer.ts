// A stack's workflow sleeps on a timer until its window opens, or until it expires.
import { clamp } from "es-toolkit";
import { DAY_MS } from "../../model/limits.js";
import { findFirstQueued } from "../../store/deployments.js";
import { findStack } from "../../store/stacks.js";
import type { Service } from "../service.js";
import { waitOfStack } from "../windows/waits.js";
import { expiryDueAt } from "./expiry.js";

/** A freeze may end years from now, so a long wait is split into several timers. */
const LONGEST_TIMER_MS = 30 * DAY_MS;

/** How long a stack with nothing to start has to wait, in milliseconds. Null if it waits for no particular time. */
export async function timeToWait({ store: { db } }: Service, stackId: string): Promise<number | null> {
  const stack = await findStack(db, stackId);
  if (!stack) return null;
  const wait = (await findFirstQueued(db, stackId))?.waits ? await waitOfStack(db, stack) : null;
  const expiresAt = expiryDueAt(stack);
  const times = wait ? [Date.parse(wait.until)] : [];
  // An expiry that is overdue waits for the stack's dependents, and not for a time.
  if (expiresAt !== null && expiresAt > Date.now()) times.push(expiresAt);
  return times.length > 0 ? clamp(Math.min(...times) - Date.now(), 1, LONGEST_TIMER_MS) : null;
}
