// What the last sync of each source found, and its open pull requests.
import type { Updateable } from "kysely";
import type { PullRequestRow, SourceRow } from "./code-tables.js";
import { upsertRow } from "./queries.js";
import type { Db, Tables } from "./tables.js";

export function findSource(db: Db, name: string): Promise<SourceRow | undefined> {
  return db.selectFrom("sources").selectAll().where("name", "=", name).executeTakeFirst();
}

export function listSources(db: Db): Promise<SourceRow[]> {
  return db.selectFrom("sources").selectAll().execute();
}

export function upsertSource(db: Db, name: string, changes: Updateable<Tables["sources"]>): Promise<void> {
  return upsertRow(db, "sources", ["name"], { ...changes, name }, changes);
}

export async function deleteSource(db: Db, name: string): Promise<void> {
  await db.deleteFrom("sources").where("name", "=", name).execute();
}

export function listPullRequests(db: Db, source: string): Promise<PullRequestRow[]> {
  return db.selectFrom("pull_requests").selectAll().where("source", "=", source).orderBy("number").execute();
}

export function savePullRequest(db: Db, row: PullRequestRow): Promise<void> {
  return upsertRow(db, "pull_requests", ["source", "number"], row);
}

export async function deletePullRequest(db: Db, { source, number }: PullRequestRow): Promise<void> {
  await db.deleteFrom("pull_requests").where("source", "=", source).where("number", "=", number).execute();
}
