// Each running API keeps a list of its tokens' names and rights here. The tokens' values are never stored.
import { storeNow, storeTimeIn } from "./connect.js";
import { upsertRow } from "./queries.js";
import type { Db, Tables } from "./tables.js";

export type TokenListRow = Tables["token_lists"];
type ApiProcess = Pick<TokenListRow, "hostname" | "pid">;

/** The list of the API that started last comes first. */
export function readTokenLists(db: Db): Promise<TokenListRow[]> {
  return db.selectFrom("token_lists").selectAll().orderBy("started_at", "desc").execute();
}

/** Stores the process's list on the first call. Later calls only mark it as renewed. */
export function upsertTokenList(db: Db, api: ApiProcess, list: Pick<TokenListRow, "tokens" | "rules">): Promise<void> {
  const row = { ...api, ...list, started_at: storeNow(db), renewed_at: storeNow(db) };
  return upsertRow(db, "token_lists", ["hostname", "pid"], row, { renewed_at: storeNow(db) });
}

export async function deleteTokenList(db: Db, { hostname, pid }: ApiProcess): Promise<void> {
  await db.deleteFrom("token_lists").where("hostname", "=", hostname).where("pid", "=", pid).execute();
}

export async function deleteTokenListsOlderThan(db: Db, milliseconds: number): Promise<void> {
  await db.deleteFrom("token_lists").where("renewed_at", "<", storeTimeIn(db, -milliseconds)).execute();
}
