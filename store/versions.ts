import { chunk, uniq } from "es-toolkit";
import { sql, type Insertable } from "kysely";
import type { Page, Paging } from "../model/deployments/deployment.js";
import { unfinishedStatuses } from "../model/deployments/status.js";
import { StackyardError } from "../model/errors.js";
import type { Reach } from "../model/identity/grants.js";
import type { Overview } from "../model/monitoring/overview.js";
import type { VersionLayout } from "../model/versions/layout.js";
import type { Block } from "../model/versions/versions.js";
import type { VersionRow } from "./code-tables.js";
import {
  nonEmpty,
  readColumn,
  readInChunks,
  readNewestFirst,
  readValue,
  ROWS_PER_STATEMENT,
  upsertRow,
} from "./queries.js";
import { inReach } from "./reach.js";
import type { Db, Tables } from "./tables.js";

export async function findVersion(db: Db, id: string): Promise<VersionRow | undefined> {
  const row = await db.selectFrom("versions").selectAll().where("id", "=", id).executeTakeFirst();
  return row && withDeclarations(row);
}

/** During an upgrade, the last release can store a version after the migration has given all others these lists. */
function withDeclarations(row: VersionRow): VersionRow {
  const { hooks = [], checks = [] } = row.info;
  return { ...row, info: { ...row.info, hooks, checks } };
}

/** For an ID that came from the store. If it is missing now, the version has been collected. */
export async function getVersion(db: Db, id: string): Promise<VersionRow> {
  const row = await findVersion(db, id);
  if (row) return row;
  throw new StackyardError("unknown_version", `The version ${id} was unused for a long time, and has been removed.`);
}

/**
 * If the version is there already, it keeps the commit in which it was first seen. Its description is replaced, since
 * an earlier release may have read less from the same files.
 */
export function insertVersion(db: Db, values: Insertable<Tables["versions"]>): Promise<void> {
  return upsertRow(db, "versions", ["id"], values, { info: values.info, used_at: values.used_at });
}

export async function setVersionError(db: Db, id: string, error: string | null): Promise<void> {
  const query = db.updateTable("versions").set({ error }).where("id", "=", id);
  await query.where("error", error === null ? "is not" : "is", null).execute();
}

export function listVersionsWithLayoutKey(db: Db, key: string): Promise<VersionRow[]> {
  return db
    .selectFrom("versions")
    .selectAll()
    .where(sql<string>`layout`, "like", `%"${key}":%`)
    .execute();
}

/** Does nothing if another process has replaced the version's files since `row` was read. */
export async function replaceVersionFiles(db: Db, row: VersionRow, tree: string, layout: VersionLayout): Promise<void> {
  const query = db.updateTable("versions").set({ tree, layout }).where("id", "=", row.id);
  await query.where("layout", "=", row.layout).execute();
}

export function listStacksWithoutVersion(db: Db): Promise<{ id: string; program: string }[]> {
  const query = db.selectFrom("stacks").where("version", "is", null).where("program", "is not", null);
  return query.select(["id", "program"]).$narrowType<{ program: string }>().execute();
}

export async function readBlock(db: Db, id: string): Promise<Block | null> {
  return (await readValue(db.selectFrom("versions").where("id", "=", id), "block")) ?? null;
}

export async function setBlock(db: Db, id: string, block: Block | null): Promise<void> {
  await db.updateTable("versions").set({ block, used_at: Date.now() }).where("id", "=", id).execute();
}

/** Newest first. */
export async function listVersions(db: Db, program: string, paging: Paging): Promise<Page<VersionRow>> {
  const page = await readNewestFirst(db.selectFrom("versions").selectAll().where("program", "=", program), paging);
  return { ...page, items: page.items.map(withDeclarations) };
}

/** How many stacks run each of these versions. */
export async function countStacksOn(db: Db, ids: string[], reach: Reach): Promise<Map<string | null, number>> {
  const query = db
    .selectFrom("stacks")
    .where("version", "in", nonEmpty(ids))
    .where(inReach(reach, "stacks", "id"));
  const rows = await query
    .select(["version", db.fn.countAll<number>().as("count")])
    .groupBy("version")
    .execute();
  return new Map(rows.map(({ version, count }) => [version, count]));
}

export function recordCommit(db: Db, program: string, commit: string, version: string): Promise<void> {
  return upsertRow(db, "commit_versions", ["program", "git_commit"], { program, git_commit: commit, version });
}

/** The versions of the commits that start with `prefix`, which holds only hexadecimal digits. */
export function findVersionsOfCommit(db: Db, prefix: string, program?: string): Promise<string[]> {
  let query = db.selectFrom("commit_versions").distinct().where("git_commit", "like", `${prefix}%`);
  if (program !== undefined) query = query.where("program", "=", program);
  return readColumn(query, "version");
}

export function readCommitsOf(db: Db, ids: string[]): Promise<{ version: string; git_commit: string }[]> {
  const query = db.selectFrom("commit_versions").select(["version", "git_commit"]);
  return query.where("version", "in", nonEmpty(ids)).execute();
}

export async function markUsed(db: Db, ids: string[], time: number): Promise<void> {
  for (const some of chunk(ids, ROWS_PER_STATEMENT)) {
    await db.updateTable("versions").set({ used_at: time }).where("id", "in", some).execute();
  }
}

/** The versions that a stack runs, can be rolled back to or has queued, and those that a program or a rollout names. */
export async function listNeededVersions(db: Db): Promise<string[]> {
  const stacks = db.selectFrom("stacks").distinct();
  const unfinished = db.selectFrom("deployments").distinct().where("status", "in", unfinishedStatuses);
  const openRollouts = db.selectFrom("rollouts").where("finished_at", "is", null);
  const members = db.selectFrom("members").distinct().where("rollout_id", "in", openRollouts.select("id"));
  const rows: Record<string, string | null>[] = [
    ...(await stacks.select(["version", "good_version", "earlier_version"]).execute()),
    ...(await unfinished.select("version").execute()),
    ...(await db.selectFrom("programs").select(["latest", "current"]).execute()),
    ...(await members.select("version_before").execute()),
    ...(await readColumn(openRollouts, "versions")),
  ];
  return uniq(rows.flatMap((row) => Object.values(row))).filter((id) => id !== null);
}

export function readLayouts(db: Db, ids: string[]): Promise<Pick<VersionRow, "tree" | "layout">[]> {
  return readInChunks(ids, (some) => db.selectFrom("versions").select(["tree", "layout"]).where("id", "in", some));
}

/** A blocked version stays, so that the same files are still blocked if they come back. */
export async function deleteVersionsUnusedSince(db: Db, time: number): Promise<void> {
  await db.deleteFrom("versions").where("used_at", "<", time).where("block", "is", null).execute();
  await db.deleteFrom("commit_versions").where("version", "not in", db.selectFrom("versions").select("id")).execute();
}

export function listTrees(db: Db): Promise<string[]> {
  return readColumn(db.selectFrom("versions").distinct(), "tree");
}

type VersionCount = Omit<Overview["versions"][number], "current"> & { current: string | null };

/** By program, and then newest first. `current` is the program's current version. */
export async function countStacksByVersion(db: Db, reach: Reach): Promise<VersionCount[]> {
  const { rows } = await sql<VersionCount>`
    select counted.*, versions.git_commit as "commit", versions.subject, programs.current as "current"
    from (
      select program, version, count(*) as stacks from stacks
      where listed = 1 and program is not null and ${inReach(reach, "stacks", "id")} group by program, version
    ) as counted
    left join versions on versions.id = counted.version
    left join programs on programs.name = counted.program
    order by counted.program, coalesce(versions.created_at, 0) desc`.execute(db);
  return rows;
}

/**
 * Whether two versions come from the same source. True if `own` is missing, since such a stack is tied to no source.
 */
export async function haveSameSource(db: Db, own: string | null | undefined, other: string): Promise<boolean> {
  if (!own || own === other) return true;
  const sources = await db.selectFrom("versions").select("source").distinct().where("id", "in", [own, other]).execute();
  return sources.length < 2;
}

export async function setVersionSource(db: Db, id: string, source: string): Promise<void> {
  await db.updateTable("versions").set({ source }).where("id", "=", id).execute();
}

export function findVersionsStartingWith(db: Db, prefix: string): Promise<{ id: string; program: string }[]> {
  return db.selectFrom("versions").select(["id", "program"]).where("id", "like", `${prefix}%`).execute();
}
