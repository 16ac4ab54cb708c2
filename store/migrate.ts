import { sql } from "kysely";
import { StackyardError } from "../model/errors.js";
import { isPostgres, lockEverything } from "./connect.js";
import { format1 } from "./migrations/format-1.js";
import type { Db } from "./tables.js";

const migrations: ((postgres: boolean) => string[])[] = [format1];

/**
 * Brings the store to the newest format, in one transaction. Kysely's migrator is not used, since it takes no lock on
 * SQLite and several processes may start at once.
 */
export async function migrate(db: Db): Promise<void> {
  await db.transaction().execute(async (trx) => {
    await lockEverything(trx, "migrate");
    await sql`create table if not exists formats (version integer primary key)`.execute(trx);
    const { rows } = await sql<{ version: number | null }>`select max(version) as version from formats`.execute(trx);
    const current = rows[0]?.version ?? 0;
    if (current > migrations.length) {
      const known = `this release reads formats up to ${migrations.length}`;
      throw new StackyardError("invalid_settings", `The store has format ${current}, and ${known}. Upgrade Stackyard.`);
    }
    for (const [index, migration] of migrations.slice(current).entries()) {
      for (const statement of migration(isPostgres(trx))) await sql.raw(statement).execute(trx);
      await sql`insert into formats (version) values (${current + index + 1})`.execute(trx);
    }
  });
}
