// The part of format 11 for hooks, and for what a version declares.
import { sql } from "kysely";
import type { Db } from "../tables.js";

export async function addHooks(trx: Db): Promise<void> {
  const statements = [
    `alter table deployments add column hooks text not null default '[]'`,
    `alter table stacks add column version_change text`,
    `alter table stacks add column interrupted_hooks text`,
    // Earlier releases passed over hooks and checks, so each version gets empty lists.
    `update versions set info = '{"hooks":[],"checks":[],' || substr(info, 2)`,
  ];
  for (const statement of statements) await sql.raw(statement).execute(trx);
}
