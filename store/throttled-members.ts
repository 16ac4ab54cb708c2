// The members that wait for another try, since a provider has throttled them.
import type { SelectQueryBuilder } from "kysely";
import { countRows } from "./queries.js";
import type { Db, MemberRow, Tables } from "./tables.js";

function selectThrottled(db: Db, rolloutId: string, now: number): SelectQueryBuilder<Tables, "members", object> {
  const pending = db.selectFrom("members").where("rollout_id", "=", rolloutId).where("status", "=", "pending");
  return pending.where("throttled_until", ">", now);
}

export function countThrottled(db: Db, rolloutId: string, now: number): Promise<number> {
  return countRows(selectThrottled(db, rolloutId, now));
}

type Throttled = Pick<MemberRow, "stack_id" | "throttled"> & { throttled_until: number };

/** The soonest first. */
export function findThrottled(db: Db, rolloutId: string, now: number, limit: number): Promise<Throttled[]> {
  const query = selectThrottled(db, rolloutId, now).select(["stack_id", "throttled", "throttled_until"]);
  return query.$narrowType<{ throttled_until: number }>().orderBy("throttled_until").limit(limit).execute();
}
