import type { Reach } from "../model/identity/grants.js";
import { inReach } from "./reach.js";
import type { Db, StackRow } from "./tables.js";

/** The stacks in reach that have a maintenance window, by ID. */
export function listStacksWithWindows(db: Db, reach: Reach): Promise<Pick<StackRow, "id" | "maintenance_window">[]> {
  return db
    .selectFrom("stacks")
    .select(["id", "maintenance_window"])
    .where("listed", "=", 1)
    .where("maintenance_window", "is not", null)
    .where(inReach(reach, "stacks", "id"))
    .orderBy("id")
    .execute();
}
