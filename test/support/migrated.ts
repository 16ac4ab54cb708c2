// Most tests need an empty store of the newest format. A copy of one costs far less than running every migration.
import { once } from "es-toolkit";
import { sql } from "kysely";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect } from "../../store/connect.js";
import { Keyring } from "../../store/keyring.js";
import { migrate } from "../../store/migrate.js";
import { makeKey } from "./keys.js";

/** The store is empty, so nothing is sealed with the key, and a copy opens with any other. */
export async function migrateEmpty(url: string) {
  const db = connect(url, 1, { isPatient: true });
  await migrate(db, new Keyring(makeKey())).finally(() => db.destroy());
}

const emptySqlite = once(async () => {
  const dir = mkdtempSync(join(tmpdir(), "stackyard-test-"));
  const [original, copy] = [join(dir, "original.db"), join(dir, "copy.db")];
  await migrateEmpty(original);
  // This writes one file, with what is still in the write-ahead log.
  const db = connect(original);
  await sql`vacuum into ${copy}`.execute(db).finally(() => db.destroy());
  const bytes = readFileSync(copy);
  rmSync(dir, { recursive: true });
  return bytes;
});

export async function createSqliteStore(file: string) {
  writeFileSync(file, await emptySqlite());
  return file;
}
