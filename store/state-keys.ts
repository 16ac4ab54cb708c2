// State is encrypted with keys of its own, which the store's key encrypts in turn. A runner gets only these, and a
// rotation of the store's key rewrites no state under a running update.
import { randomBytes } from "node:crypto";
import { insertIfNew, readValue } from "./queries.js";
import type { Store } from "./store.js";
import type { Db } from "./tables.js";

const KEY_BYTES = 32;

/** Newest first. It makes the first one if there is none. */
export async function readStateKeys(store: Store): Promise<string[]> {
  const rows = await store.db.selectFrom("state_keys").selectAll().orderBy("n", "desc").execute();
  if (rows.length > 0) return rows.map(({ sealed, name }) => store.keys.open<string>(sealed, name));
  await insertKey(store, 1);
  return readStateKeys(store);
}

/** Adds a key for the states that are written from now on. It does nothing in a store that has never held a state. */
export async function addStateKey(store: Store): Promise<void> {
  const newest = await store.db.selectFrom("state_keys").select("n").orderBy("n", "desc").executeTakeFirst();
  if (newest) await insertKey(store, newest.n + 1);
}

async function insertKey({ db, keys }: Store, n: number): Promise<void> {
  const name = `state key ${n}`;
  const sealed = keys.seal(randomBytes(KEY_BYTES).toString("hex"), name);
  await insertIfNew(db, "state_keys", [{ name, n, sealed }]);
}

/** A stack's own key, which is sealed with one of the state's keys. */
export function findStackKey(db: Db, stackId: string): Promise<string | undefined> {
  return readValue(db.selectFrom("stack_keys").where("stack_id", "=", stackId), "packed");
}

/** Does nothing if the stack already has a key. */
export function insertStackKey(db: Db, stackId: string, packed: string): Promise<void> {
  return insertIfNew(db, "stack_keys", [{ stack_id: stackId, packed }]);
}
