// Reads the links between stacks for a caller, who may not see every stack.
import { sql } from "kysely";
import type { Page, Paging } from "../model/deployments/deployment.js";
import type { Reach } from "../model/identity/grants.js";
import { isPostgres } from "./connect.js";
import { readInChunks, toPage } from "./queries.js";
import { inReach } from "./reach.js";
import type { Db } from "./tables.js";

type CountedPage = Page<string> & { total: number };

/** For each of these stacks that is in reach, whether it is listed. */
export async function readVisible(db: Db, reach: Reach, stackIds: string[]): Promise<Map<string, boolean>> {
  const visible = db.selectFrom("stacks").where(inReach(reach, "stacks", "id"));
  const rows = await readInChunks(stackIds, (some) => visible.select(["id", "listed"]).where("id", "in", some));
  return new Map(rows.map((row) => [row.id, row.listed > 0]));
}

/** The first of a stack's direct dependents, by ID, and how many it has. */
export async function listDirectDependents(db: Db, reach: Reach, stackId: string, limit: number): Promise<CountedPage> {
  const { rows } = await sql<{ id: string; total: number }>`
    select l.stack_id as id, count(*) over () as total from (
      select stack_id from dependencies where depends_on = ${stackId}
      union select stack_id from stack_references where upstream_id = ${stackId} and linked = 1) l
    where ${isInReach(reach)} order by l.stack_id limit ${limit + 1}`.execute(db);
  return toCountedPage(rows, limit);
}

/** Its dependents, theirs, and so on, by ID. No path leads through a stack that is out of reach. */
export async function listAllDependents(db: Db, reach: Reach, stackId: string, paging: Paging): Promise<CountedPage> {
  const declared = sql`dependencies l on l.depends_on = below.id`;
  const read = sql`stack_references l on l.upstream_id = below.id and l.linked = 1`;
  // PostgreSQL allows only one recursive term, and SQLite would copy both tables whole to join their union.
  const steps = isPostgres(db)
    ? sql`select l.stack_id from below join (
        select stack_id, depends_on from dependencies
        union all select stack_id, upstream_id from stack_references where linked = 1) l on l.depends_on = below.id
      where ${isInReach(reach)}`
    : sql`select l.stack_id from below cross join ${declared} where ${isInReach(reach)}
      union select l.stack_id from below cross join ${read} where ${isInReach(reach)}`;
  // The stack's own row is always selected, so that a page beyond the last has the total too.
  const { rows } = await sql<{ id: string; total: number }>`
    with recursive below (id) as (select id from stacks where id = ${stackId} union ${steps})
    select id, (select count(*) - 1 from below) as total from below
    where id > ${paging.cursor ?? ""} or id = ${stackId} order by id limit ${paging.limit + 2}`.execute(db);
  const others = rows.filter(({ id }) => id !== stackId);
  return { ...toCountedPage(others, paging.limit), total: rows[0]?.total ?? 0 };
}

/** The condition that the dependent in `l.stack_id` is in reach. */
function isInReach(reach: Reach): ReturnType<typeof inReach> {
  if (!reach) return sql<boolean>`1 = 1`;
  return sql<boolean>`exists (select 1 from stacks s where s.id = l.stack_id and ${inReach(reach, "s", "id")})`;
}

function toCountedPage(rows: { id: string; total: number }[], limit: number): CountedPage {
  const ids = rows.map(({ id }) => id);
  return { ...toPage(ids, limit, (id) => id), total: rows[0]?.total ?? 0 };
}
