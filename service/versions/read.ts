// A program's versions as users see them.
import { groupBy } from "es-toolkit";
import type { Page, Paging } from "../../model/deployments/deployment.js";
import { StackyardError } from "../../model/errors.js";
import { stackFilterFor } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import type { Reach } from "../../model/identity/grants.js";
import { shortVersion } from "../../model/versions/short-id.js";
import type { Version } from "../../model/versions/versions.js";
import type { VersionRow } from "../../store/code-tables.js";
import { findProgram } from "../../store/programs.js";
import { toTime, type Db } from "../../store/tables.js";
import { countStacksOn, getVersion, listVersions, readCommitsOf } from "../../store/versions.js";
import type { Service } from "../service.js";
import { unknownProgramError } from "./known-programs.js";
import { refreshPrograms } from "./latest.js";
import { orNotFound } from "./programs.js";
import { isVersionId, requireKnownVersion, storedRefsOf } from "./resolve.js";

const TAG_PREFIX = "refs/tags/";

/** Newest first. Only the stacks that the actor may see are counted. */
export async function findVersions(
  service: Service,
  actor: Actor,
  program: string,
  paging: Paging,
): Promise<Page<Version>> {
  const { db } = service.store;
  const { reach } = stackFilterFor(actor, "read");
  await refreshPrograms(service, [program]);
  const { items, next } = await listVersions(db, program, paging);
  if (items.length === 0 && !paging.cursor) {
    throw new StackyardError("not_found", (await unknownProgramError(service, program)).message);
  }
  return { items: await toVersions(db, program, items, reach), next };
}

export async function readVersion(service: Service, actor: Actor, program: string, ref: string): Promise<Version> {
  const { db } = service.store;
  const { reach } = stackFilterFor(actor, "read");
  return toVersion(db, await getVersion(db, await orNotFound(requireKnownVersion(service, program, ref))), reach);
}

export async function toVersion(db: Db, row: VersionRow, reach?: Reach): Promise<Version> {
  const [version] = (await toVersions(db, row.program, [row], reach)) as [Version];
  return version;
}

async function toVersions(db: Db, program: string, rows: VersionRow[], reach?: Reach): Promise<Version[]> {
  const ids = rows.map((row) => row.id);
  const owner = await findProgram(db, program);
  const counts = await countStacksOn(db, ids, reach);
  const tags = await tagsOf(db, program, ids);
  return rows.map((row) => ({
    id: row.id,
    program,
    source: row.source,
    commit: row.git_commit,
    author: row.author,
    subject: row.subject,
    tags: tags[row.id]?.map(({ name }) => name) ?? [],
    createdAt: toTime(row.created_at),
    current: owner?.current === row.id,
    latest: owner?.latest === row.id,
    blocked: row.block !== null,
    block: row.block,
    error: row.error,
    stacks: counts.get(row.id) ?? 0,
    hooks: row.info.hooks,
    checks: row.info.checks,
  }));
}

/** The git tags of these versions, by version. */
async function tagsOf(db: Db, program: string, ids: string[]): Promise<Record<string, { name: string }[]>> {
  const versionAt = new Map((await readCommitsOf(db, ids)).map(({ git_commit, version }) => [git_commit, version]));
  const tags = Object.entries(await storedRefsOf(db, program)).flatMap(([ref, commit]) => {
    const version = versionAt.get(commit);
    return version && ref.startsWith(TAG_PREFIX) ? [{ version, name: ref.slice(TAG_PREFIX.length) }] : [];
  });
  return groupBy(tags, ({ version }) => version);
}

/** A branch, a tag or a commit that was asked for is kept. Otherwise the name is its tag, or else its short ID. */
export async function nameOfVersion(db: Db, program: string, id: string, askedFor: string = id): Promise<string> {
  if (/^[\da-f]{40,}$/i.test(askedFor)) return askedFor.slice(0, 7);
  if (!isVersionId(askedFor) && askedFor !== "latest" && askedFor !== "current") return askedFor;
  return (await tagsOf(db, program, [id]))[id]?.[0]?.name ?? shortVersion(id);
}
