import { sql } from "kysely";
import { StackyardError } from "../model/errors.js";
import { isPostgres, lockPurpose } from "./connect.js";
import { Keyring } from "./keyring.js";
import { format1 } from "./migrations/format-1.js";
import { format10 } from "./migrations/format-10.js";
import { format11 } from "./migrations/format-11.js";
import { format2 } from "./migrations/format-2.js";
import { format3 } from "./migrations/format-3.js";
import { format4 } from "./migrations/format-4.js";
import { format5 } from "./migrations/format-5.js";
import { format6 } from "./migrations/format-6.js";
import { format7 } from "./migrations/format-7.js";
import { format8 } from "./migrations/format-8.js";
import { format9 } from "./migrations/format-9.js";
import type { Db } from "./tables.js";

type Migration = (trx: Db, keys: Keyring) => Promise<void>;

function ofStatements(statements: (postgres: boolean) => string[]): Migration {
  return async (trx) => {
    for (const statement of statements(isPostgres(trx))) await sql.raw(statement).execute(trx);
  };
}

const migrations: Migration[] = [
  ...[format1, format2, format3, format4, format5, format6, format7, format8].map(ofStatements),
  format9,
  format10,
  format11,
];

const DEADLOCK = "40P01";
const ATTEMPTS = 10;

export const newestFormat: number = migrations.length;

export function requireKnownFormat(format: number): void {
  if (format <= newestFormat) return;
  const known = `this release reads formats up to ${newestFormat}`;
  throw new StackyardError("invalid_settings", `The store has format ${format}, and ${known}. Upgrade Stackyard.`);
}

/**
 * Brings the store to the newest format, in one transaction. Kysely's migrator is not used, since it takes no lock on
 * SQLite and several processes may start at once.
 */
export async function migrate(db: Db, keys: Keyring): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await migrateOnce(db, keys);
    } catch (error) {
      // The release before may still be at work, and PostgreSQL ends one of two transactions that wait for each other.
      if ((error as { code?: unknown }).code !== DEADLOCK || attempt === ATTEMPTS) throw error;
    }
  }
}

async function migrateOnce(db: Db, keys: Keyring): Promise<void> {
  await db.transaction().execute(async (trx) => {
    await lockPurpose(trx, "migrate");
    await sql`create table if not exists formats (version integer primary key)`.execute(trx);
    const { rows } = await sql<{ version: number | null }>`select max(version) as version from formats`.execute(trx);
    const current = rows[0]?.version ?? 0;
    requireKnownFormat(current);
    for (const [index, migration] of migrations.slice(current).entries()) {
      await migration(trx, keys);
      await sql`insert into formats (version) values (${current + index + 1})`.execute(trx);
    }
  });
}
