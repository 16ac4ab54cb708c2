import { sql } from "kysely";
import { addStateKey } from "./state-keys.js";
import type { Store } from "./store.js";

interface SealedTable {
  table: string;
  primaryKey: string[];
  /** The column with the owner that the values were sealed for: see `Keyring`. */
  owner: string;
  columns: string[];
}

type SealedRow = { owner: string; sealed: string } & Record<string, unknown>;

/** Deployments come before stacks, because a running deployment copies its sealed spec to its stack. */
const sealedTables: SealedTable[] = [
  { table: "deployments", primaryKey: ["id"], owner: "stack_id", columns: ["intent", "spec", "body_hash", "changed"] },
  {
    table: "stacks",
    primaryKey: ["id"],
    owner: "id",
    columns: ["spec", "good_spec", "earlier_spec", "secure_config", "state_secrets", "used_secrets"],
  },
  { table: "output_digests", primaryKey: ["stack_id"], owner: "stack_id", columns: ["secret_key"] },
  { table: "orphans", primaryKey: ["stack_id", "urn", "deployment_id"], owner: "stack_id", columns: ["state"] },
  {
    table: "rollouts",
    primaryKey: ["id"],
    owner: "id",
    columns: ["patch", "change", "shown_change", "body_hash", "list"],
  },
  {
    table: "members",
    primaryKey: ["rollout_id", "position"],
    owner: "stack_id",
    columns: ["way_back", "change"],
  },
  { table: "states", primaryKey: ["deployment_id", "role", "part"], owner: "stack_id", columns: ["data"] },
  { table: "shared_values", primaryKey: ["name"], owner: "name", columns: ["sealed"] },
  { table: "earlier_shared_values", primaryKey: ["name", "revision"], owner: "name", columns: ["sealed"] },
  { table: "signing_keys", primaryKey: ["id"], owner: "id", columns: ["private_key"] },
  { table: "state_keys", primaryKey: ["name"], owner: "name", columns: ["sealed"] },
  { table: "blob_parts", primaryKey: ["hash", "part"], owner: "hash", columns: ["data"] },
];

/** Encrypts everything again with the current key, while the service runs, and returns how many values it changed. */
export async function rotateKey(store: Store): Promise<number> {
  let total = 0;
  let changed: number;
  // Another process may still be writing with the old key, so this repeats until a pass finds nothing.
  do {
    changed = 0;
    for (const table of sealedTables) {
      for (const column of table.columns) changed += await resealColumn(store, table, column);
    }
    total += changed;
  } while (changed > 0);
  await addStateKey(store);

  const usedKeys = store.db.deleteFrom("flags").where("name", "like", "key %");
  await usedKeys.where("value", "!=", store.keys.currentId).execute();
  return total;
}

async function resealColumn(
  { db, keys }: Store,
  { table, primaryKey, owner }: SealedTable,
  column: string,
): Promise<number> {
  const keyColumns = sql.join(primaryKey.map((name) => sql.ref(name)));
  let notYetSeen = sql`1 = 1`;
  let count = 0;
  while (true) {
    const { rows } = await sql<SealedRow>`
      select ${keyColumns}, ${sql.ref(owner)} as owner, ${sql.ref(column)} as sealed from ${sql.table(table)}
      where ${notYetSeen} and ${sql.ref(column)} not like ${`v1.${keys.currentId}.%`}
      order by ${keyColumns} limit 200`.execute(db);
    if (rows.length === 0) return count;
    for (const row of rows) {
      const keyValues = sql.join(primaryKey.map((name) => row[name]));
      const resealed = keys.sealBytes(keys.openBytes(row.sealed, row.owner), row.owner);
      // If the service has changed the value meanwhile, its value stays.
      await sql`update ${sql.table(table)} set ${sql.ref(column)} = ${resealed}
        where (${keyColumns}) = (${keyValues}) and ${sql.ref(column)} = ${row.sealed}`.execute(db);
      notYetSeen = sql`(${keyColumns}) > (${keyValues})`;
    }
    count += rows.length;
  }
}
