import { sql } from "kysely";
import type { Store } from "./store.js";

/**
 * Each sealed column, with the column that names its owner. Deployments come before stacks, because a running
 * deployment copies its sealed spec to its stack.
 */
const sealedColumns: [table: string, owner: string, key: string[], columns: string[]][] = [
  ["deployments", "stack_id", ["id"], ["intent", "spec", "body_hash"]],
  ["stacks", "id", ["id"], ["spec", "good_spec", "secure_config"]],
  ["orphans", "stack_id", ["stack_id", "urn", "deployment_id"], ["state"]],
  ["rollouts", "id", ["id"], ["patch"]],
  ["members", "stack_id", ["rollout_id", "position"], ["undo"]],
];

/** Encrypts everything again with the current key, while the service runs, and returns how many values it changed. */
export async function rotateKey({ db, keys }: Store): Promise<number> {
  let count = 0;
  for (const [table, owner, key, columns] of sealedColumns) {
    const keyRefs = sql.join(key.map((name) => sql.ref(name)));
    for (const column of columns) {
      for (let after = sql`1 = 1`, more = true; more;) {
        const { rows } = await sql<{ owner: string; sealed: string } & Record<string, unknown>>`
          select ${keyRefs}, ${sql.ref(owner)} as owner, ${sql.ref(column)} as sealed from ${sql.table(table)}
          where ${after} and ${sql.ref(column)} not like ${`v1.${keys.currentId}.%`}
          order by ${keyRefs} limit 200`.execute(db);
        for (const row of rows) {
          const values = sql.join(key.map((name) => row[name]));
          const fresh = keys.seal(keys.open(row.sealed, row.owner), row.owner);
          await sql`update ${sql.table(table)} set ${sql.ref(column)} = ${fresh}
            where (${keyRefs}) = (${values}) and ${sql.ref(column)} = ${row.sealed}`.execute(db);
          after = sql`(${keyRefs}) > (${values})`;
        }
        count += rows.length;
        more = rows.length > 0;
      }
    }
  }
  // A pass that finds nothing shows that no process is still writing with another key.
  if (count > 0) return count + (await rotateKey({ db, keys }));
  await db.deleteFrom("flags").where("name", "like", "key %").where("value", "!=", keys.currentId).execute();
  return 0;
}
