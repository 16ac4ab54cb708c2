// What a move of states between backends has to know about other stacks.
import { sortBy } from "es-toolkit";
import { unfinishedStatuses } from "../model/deployments/status.js";
import { homeOf, type Link } from "../model/state/groups.js";
import { readColumn, readInChunks } from "./queries.js";
import type { Db, DeploymentRow } from "./tables.js";

/** Every reference between Stackyard's stacks. A link that is only declared needs no common backend. */
export async function readLinks(db: Db): Promise<Link[]> {
  const linked = db.selectFrom("stack_references").where("linked", "=", 1);
  const rows = await linked.select(["stack_id", "upstream_id"]).orderBy("stack_id").orderBy("upstream_id").execute();
  return rows.map((row) => [row.stack_id, row.upstream_id]);
}

/** The stacks that reference this name in the backend, even if Stackyard has never deployed a stack of that name. */
export function readersIn(db: Db, stackId: string, backend: string): Promise<string[]> {
  const readers = db.selectFrom("stack_references").innerJoin("stacks", "stacks.id", "stack_id");
  const inBackend = readers.where("upstream_id", "=", stackId).where("backend", "=", backend);
  return readColumn(inBackend.orderBy("stack_id"), "stack_id");
}

/** The backend of each of these stacks. One with no known state is left out. */
export async function readHomes(db: Db, stackIds: string[]): Promise<Map<string, string>> {
  const places = db.selectFrom("stacks").select(["id", "backend", "program", "resources", "moves"]);
  const homes = new Map<string, string>();
  for (const row of await readInChunks(stackIds, (some) => places.where("id", "in", some))) {
    const home = homeOf(row);
    if (home !== null) homes.set(row.id, home);
  }
  return homes;
}

type PendingMove = Pick<DeploymentRow, "id" | "status"> & { to: string };

/** The newest move of each of these stacks that is queued or running, and has not been told to stop. */
export async function readPendingMoves(db: Db, stackIds: string[]): Promise<Map<string, PendingMove>> {
  // With the operation or the order in the query, SQLite would go through every stack's moves for each chunk.
  const unfinished = db.selectFrom("deployments").where("status", "in", unfinishedStatuses).where("stop", "is", null);
  const query = unfinished.select(["n", "id", "stack_id", "status", "options"]);
  const rows = await readInChunks(stackIds, (some) => query.where("stack_id", "in", some));
  const pending = new Map<string, PendingMove>();
  for (const { id, stack_id, status, options } of sortBy(rows, ["n"])) {
    if (options.move) pending.set(stack_id, { id, status, to: options.move.to });
  }
  return pending;
}
