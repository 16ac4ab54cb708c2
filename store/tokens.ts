import { sql, type Insertable, type SelectQueryBuilder, type Updateable } from "kysely";
import type { Page, Paging } from "../model/deployments/deployment.js";
import type { TokenRow } from "./identity-tables.js";
import { applyToRow, countRows, readNewestFirst } from "./queries.js";
import type { Db, Tables } from "./tables.js";

export function insertToken(db: Db, values: Insertable<Tables["tokens"]>): Promise<TokenRow> {
  return db.insertInto("tokens").values(values).returningAll().executeTakeFirstOrThrow();
}

export function findToken(db: Db, id: string): Promise<TokenRow | undefined> {
  return db.selectFrom("tokens").selectAll().where("id", "=", id).executeTakeFirst();
}

export function findTokenByHash(db: Db, hash: string): Promise<TokenRow | undefined> {
  return db.selectFrom("tokens").selectAll().where("hash", "=", hash).executeTakeFirst();
}

export async function updateToken(db: Db, row: TokenRow, changes: Updateable<Tables["tokens"]>): Promise<void> {
  await db.updateTable("tokens").set(changes).where("id", "=", row.id).execute();
  applyToRow(row, changes);
}

export async function revokeTokensOf(db: Db, ownerId: string, now: number): Promise<void> {
  const query = db.updateTable("tokens").set({ revoked_at: now }).where("maker_owner_id", "=", ownerId);
  await query.where("revoked_at", "is", null).where("of_service", "=", 0).execute();
}

export interface TokenFilter {
  kind: TokenRow["kind"];
  makerId?: string;
  makerOwnerId?: string;
  /** Only those that are neither revoked nor expired at this time. */
  liveAt?: number;
}

function selectTokens(
  db: Db,
  { kind, makerId, makerOwnerId, liveAt }: TokenFilter,
): SelectQueryBuilder<Tables, "tokens", object> {
  const query = db
    .selectFrom("tokens")
    .where((eb) => eb.and({ kind, maker_id: makerId, maker_owner_id: makerOwnerId }));
  return liveAt === undefined ? query : query.where("revoked_at", "is", null).where("expires_at", ">", liveAt);
}

/** Newest first. */
export function listTokens(db: Db, filter: TokenFilter, paging: Paging): Promise<Page<TokenRow>> {
  return readNewestFirst(selectTokens(db, filter).selectAll(), paging);
}

/** The tokens and sessions that have their rights from this one, directly or through others. A service account has not. */
export function listLiveDescendants(db: Db, id: string, now: number): Promise<TokenRow[]> {
  const descendants = sql<string>`(
    with recursive made(id) as (
      select id from tokens where id = ${id}
      union select tokens.id from tokens join made on maker_id = made.id where not (of_service = 1 and depth = 1)
    ) select id from made)`;
  const others = db.selectFrom("tokens").selectAll().where("id", "in", descendants).where("id", "!=", id);
  return others.where("revoked_at", "is", null).where("expires_at", ">", now).orderBy("n").execute();
}

export function countTokens(db: Db, filter: TokenFilter): Promise<number> {
  return countRows(selectTokens(db, filter));
}

/** A revoked session or CI job's token is kept, so that the work which it started is still refused. */
export async function deleteTokensExpiredBefore(db: Db, time: number): Promise<void> {
  const expired = db.deleteFrom("tokens").where("expires_at", "<", time);
  await expired.where((eb) => eb("kind", "=", "token").or("revoked_at", "is", null)).execute();
}

export function isServiceAccount({ of_service, depth }: TokenRow): boolean {
  return of_service === 1 && depth === 1;
}
