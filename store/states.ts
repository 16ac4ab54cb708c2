// A stack's state from before and after an edit.
import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import { Keyring } from "./keyring.js";
import { hasRows, insertRows } from "./queries.js";
import type { Store } from "./store.js";
import type { Db, DeploymentRow, Tables } from "./tables.js";

export type StateRole = Tables["states"]["role"];

const PART_BYTES = 1024 * 1024;

/** Compressing takes a while, so it is done before the transaction. */
export async function packState(keys: Keyring, stackId: string, state: object): Promise<string[]> {
  const bytes = await promisify(gzip)(JSON.stringify(state));
  const parts: string[] = [];
  for (let at = 0; at < bytes.length; at += PART_BYTES)
    parts.push(keys.sealBytes(bytes.subarray(at, at + PART_BYTES), stackId));
  return parts;
}

export async function insertState(trx: Db, row: DeploymentRow, role: StateRole, parts: string[]): Promise<void> {
  for (const [part, data] of parts.entries()) {
    await insertRows(trx, "states", [{ deployment_id: row.id, stack_id: row.stack_id, role, part, data }]);
  }
}

export async function readState<State>(
  { db, keys }: Store,
  deploymentId: string,
  role: StateRole,
): Promise<State | undefined> {
  const ofRole = db.selectFrom("states").where("deployment_id", "=", deploymentId).where("role", "=", role);
  const parts = await ofRole.select(["stack_id", "data"]).orderBy("part").execute();
  if (parts.length === 0) return undefined;
  const bytes = await promisify(gunzip)(
    Buffer.concat(parts.map(({ data, stack_id }) => keys.openBytes(data, stack_id))),
  );
  return JSON.parse(bytes.toString()) as State;
}

export function hasStates(db: Db, deploymentId: string): Promise<boolean> {
  return hasRows(db.selectFrom("states").where("deployment_id", "=", deploymentId));
}

export async function deleteStates(db: Db, deploymentId: string): Promise<void> {
  await db.deleteFrom("states").where("deployment_id", "=", deploymentId).execute();
}
