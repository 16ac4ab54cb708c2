import { sql } from "kysely";
import type { Page, Paging } from "../model/deployments/deployment.js";
import type { Reach } from "../model/identity/grants.js";
import type { TenantSearch, TenantSummary } from "../model/tenants/tenants.js";
import { containing, readPage } from "./queries.js";
import { inReach } from "./reach.js";
import { isStale } from "./references.js";
import type { Db } from "./tables.js";

/** By name. Only the stacks in reach are counted, and a label with no value names no tenant. */
export function listTenants(db: Db, reach: Reach, search: TenantSearch & Paging): Promise<Page<TenantSummary>> {
  const { by, q, stale, cursor = "", limit } = search;
  const staleStacks = sql<number>`count(case when ${isStale()} then 1 end)`;
  let query = db
    .selectFrom("labels")
    .innerJoin("stacks", "stacks.id", "labels.stack_id")
    .select(["labels.value as name", db.fn.countAll<number>().as("stacks"), staleStacks.as("stale")])
    .where("labels.key", "=", by)
    .where("labels.value", ">", cursor)
    .where("stacks.listed", "=", 1)
    .where(inReach(reach, "stacks", "id"))
    .groupBy("labels.value")
    .orderBy("labels.value");
  if (q) query = query.where(sql<boolean>`lower(labels.value) like ${containing(q.toLowerCase())} escape '!'`);
  if (stale !== undefined) query = query.having(staleStacks, stale ? ">" : "=", 0);
  return readPage(query, limit, ({ name }) => name);
}
