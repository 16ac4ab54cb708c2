// Turns what a user calls a version (an ID or its start, a commit, a branch, a tag, latest or current) into its ID.
import { orRefusal, StackyardError } from "../../model/errors.js";
import { isBuiltInSource, type CodeSource } from "../../model/sources/source.js";
import { VERSION_PREFIX } from "../../model/versions/versions.js";
import type { Refs } from "../../programs/sources/git.js";
import { findProgram, listPrograms } from "../../store/programs.js";
import { findSource } from "../../store/sources.js";
import type { Db } from "../../store/tables.js";
import { findVersion, findVersionsOfCommit, findVersionsStartingWith, markUsed } from "../../store/versions.js";
import type { Service } from "../service.js";
import { fetchVersion } from "../sources/fetch.js";
import { commitOfName, findSourceSettings, looksLikeCommit } from "../sources/remote.js";
import { requireProgram, unknownProgramError } from "./known-programs.js";
import { refreshProgram, syncNewSources } from "./latest.js";

/** Pages show the first eight digits of an ID. As with a commit, seven are enough. */
const shortId = new RegExp(`^(?:${VERSION_PREFIX})?([\\da-f]{7,})$`, "i");

/** The versions whose ID is `ref`, or starts with it. */
async function findVersionsById(db: Db, ref: string): Promise<{ id: string; program: string }[]> {
  const digits = shortId.exec(ref)?.[1];
  return digits === undefined ? [] : findVersionsStartingWith(db, VERSION_PREFIX + digits.toLowerCase());
}

/** The program that a version belongs to, if `ref` is an ID, or the start of only one. */
export async function programOfVersionId(db: Db, ref: string): Promise<string | undefined> {
  const [version, other] = await findVersionsById(db, ref);
  return other ? undefined : version?.program;
}

export function isVersionId(ref: string): boolean {
  return new RegExp(`^${VERSION_PREFIX}[\\da-f]+$`).test(ref);
}

/** A branch or a tag is looked up in the repository as it is now. */
export async function resolveVersion(service: Service, program: string, ref: string): Promise<string> {
  const id = await resolve(service, program, ref);
  // This protects the version from collection until the deployment or the rollout that names it is stored.
  await markUsed(service.store.db, [id], Date.now());
  return id;
}

async function resolve(service: Service, program: string, ref: string): Promise<string> {
  const { db } = service.store;
  if (ref === "latest" || ref === "current" || isVersionId(ref)) return requireKnownVersion(service, program, ref);
  await syncNewSources(service);
  // A commit and an ID never change, so one that is known needs no look at the repository.
  const refs = await storedRefsOf(db, program);
  const isCommit = looksLikeCommit(ref) && commitOfName(refs, ref) === undefined;
  const known = isCommit ? await findKnownVersion(db, program, ref) : undefined;
  if (known) return known;

  const fetched = await orRefusal(fetchFromItsSource(service, program, ref));
  if (!(fetched instanceof StackyardError)) return fetched;
  // While git is down, a tag is assumed not to have moved. That cannot be assumed of a branch.
  const tagged = refs[`refs/tags/${ref}`] ?? (ref.startsWith("refs/tags/") ? refs[ref] : undefined);
  const isOutage = fetched.code === "sync_failed" && fetched.message.includes("git fetch failed");
  const stored = isOutage && tagged ? await findKnownVersion(db, program, tagged) : undefined;
  if (stored) return stored;
  throw fetched;
}

/** A program that is only on a branch so far has no source on record, so each repository is tried. */
async function fetchFromItsSource(service: Service, program: string, ref: string): Promise<string> {
  const { settings } = service;
  const row = await orRefusal(refreshProgram(service, program));
  if (row instanceof StackyardError) throw noRefsError(program, ref);
  if (row?.latest) {
    const source = findSourceSettings(settings, row.source);
    if (source?.git !== undefined) return fetchVersion(service, source, program, ref);
    if (source || isBuiltInSource(row.source)) throw noRefsError(program, ref);
    const message = `"${ref}" cannot be looked up, since the source "${row.source}" is not in this host's settings.`;
    throw new StackyardError("unknown_version", message);
  }

  const isRepository = (source: CodeSource): boolean => source.git !== undefined;
  for (const source of settings.sources.filter(isRepository)) {
    const result = await orRefusal(fetchVersion(service, source, program, ref));
    if (!(result instanceof StackyardError)) return result;
    if (result.code !== "unknown_version") throw result;
  }
  throw await unknownProgramError(service, program);
}

function noRefsError(program: string, ref: string): StackyardError {
  const message = `"${program}" is not in a repository, so it has no "${ref}". Give a version's ID, latest or current.`;
  return new StackyardError("unknown_version", message);
}

/** For callers who may only read. It never fetches, so a branch or a tag is where the last sync found it. */
export async function requireKnownVersion(service: Service, program: string, ref: string): Promise<string> {
  const { db } = service.store;
  if (ref === "latest" || ref === "current") return (await requireProgram(service, program))[ref];
  const id = await findKnownVersion(db, program, ref);
  if (id) return id;
  const other = await programOfVersionId(db, ref);
  const message = other
    ? `${ref} is a version of "${other}", not of "${program}".`
    : `"${program}" has no version "${ref}".`;
  throw new StackyardError("unknown_version", message);
}

/** What the name stands for in each program that has such a version. */
export async function findKnownVersions(db: Db, ref: string): Promise<string[]> {
  // A whole ID is also found after its program has gone.
  if (isVersionId(ref) && (await findVersion(db, ref))) return [ref];
  const ids: string[] = [];
  for (const row of await listPrograms(db)) {
    const id = ref === "latest" || ref === "current" ? row[ref] : await findKnownVersion(db, row.name, ref);
    if (id) ids.push(id);
  }
  return ids;
}

async function findKnownVersion(db: Db, program: string, ref: string): Promise<string | undefined> {
  const named = isVersionId(ref) ? undefined : commitOfName(await storedRefsOf(db, program), ref);
  const commit = named ?? ref;
  const ofCommit = looksLikeCommit(commit) ? await findVersionsOfCommit(db, commit.toLowerCase(), program) : [];
  // As in git, a branch or a tag wins over a hash that starts with its name.
  const ofId = named ? [] : (await findVersionsById(db, ref)).filter((version) => version.program === program);
  const [id, other] = new Set([...ofCommit, ...ofId.map((version) => version.id)]);
  if (!other) return id;
  const several = ofId.length > 0 ? "versions or commits" : "commits";
  throw new StackyardError("unknown_version", `Several ${several} start with ${ref}. Give more of the hash.`);
}

export async function storedRefsOf(db: Db, program: string): Promise<Refs> {
  const row = await findProgram(db, program);
  const source = row && (await findSource(db, row.source));
  return source ? source.refs : {};
}
