import { StackyardError } from "../../model/errors.js";
import { staleOf } from "../../store/references.js";
import type { Db } from "../../store/tables.js";

/** Work that was started for a stale stack is skipped if something else has brought the stack up to date meanwhile. */
export async function requireStale(db: Db, stackId: string): Promise<void> {
  if ((await staleOf(db, stackId)).length > 0) return;
  throw new StackyardError("not_needed", "It already has the latest outputs of the stacks that it reads.");
}
