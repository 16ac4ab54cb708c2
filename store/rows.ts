// On PostgreSQL a transaction locks rows in one order, so that none deadlocks: rollout, stack, deployment, run.
import type { Updateable } from "kysely";
import { StackyardError } from "../model/errors.js";
import { parseStackId } from "../model/names.js";
import { inTransaction, isPostgres } from "./connect.js";
import type { Db, DeploymentRow, StackRow, Tables } from "./tables.js";

export function findStack(db: Db, id: string): Promise<StackRow | undefined> {
  return db.selectFrom("stacks").selectAll().where("id", "=", id).executeTakeFirst();
}

export function stackNotFound(id: string): StackyardError {
  return new StackyardError("stack_not_found", `There is no stack ${id}. An \`up\` creates or takes over a stack.`);
}

export async function getStack(db: Db, id: string): Promise<StackRow> {
  const row = await findStack(db, id);
  if (!row?.listed) throw stackNotFound(id);
  return row;
}

/** Makes the row if there is none, and holds it until the transaction ends. */
export async function lockStack(trx: Db, id: string): Promise<StackRow> {
  const select = trx.selectFrom("stacks").selectAll().where("id", "=", id);
  const locking = isPostgres(trx) ? select.forUpdate() : select;
  const row = await locking.executeTakeFirst();
  if (row) return row;
  await trx
    .insertInto("stacks")
    .values({ id, ...parseStackId(id) })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  return locking.executeTakeFirstOrThrow();
}

export async function getDeployment(db: Db, id: string, lock: boolean = false): Promise<DeploymentRow> {
  const select = db.selectFrom("deployments").selectAll().where("id", "=", id);
  const row = await (lock && isPostgres(db) ? select.forUpdate() : select).executeTakeFirst();
  if (!row) throw new StackyardError("not_found", `There is no deployment ${id.slice(0, 100)}.`);
  return row;
}

/** Runs `work` in a transaction that holds a deployment and its stack. */
export function withDeployment<T>(
  db: Db,
  id: string,
  work: (trx: Db, deployment: DeploymentRow, stack: StackRow) => Promise<T>,
): Promise<T> {
  return inTransaction(db, async (trx) => {
    const unlocked = await getDeployment(trx, id);
    const stack = await lockStack(trx, unlocked.stack_id);
    return work(trx, isPostgres(trx) ? await getDeployment(trx, id, true) : unlocked, stack);
  });
}

/** Writes the changes, and makes them on `row` too, so that later code in the transaction sees them. */
export async function updateStack(db: Db, row: StackRow, changes: Updateable<Tables["stacks"]>): Promise<void> {
  await db.updateTable("stacks").set(changes).where("id", "=", row.id).execute();
  Object.assign(row, defined(changes));
}

export async function updateDeployment(
  db: Db,
  row: DeploymentRow,
  changes: Updateable<Tables["deployments"]>,
): Promise<void> {
  await db.updateTable("deployments").set(changes).where("id", "=", row.id).execute();
  Object.assign(row, defined(changes));
}

const defined = (changes: object): object =>
  Object.fromEntries(Object.entries(changes).filter(([, v]) => v !== undefined));

/** Cuts a list that was read with one row too many into a page. */
export function paged<Row>(
  rows: Row[],
  limit: number,
  cursor: (row: Row) => string,
): { rows: Row[]; next: string | null } {
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return { rows: rows.slice(0, limit), next: last === undefined ? null : cursor(last) };
}
