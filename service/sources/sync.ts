// Reads a source's folder or ref, and makes what it holds the latest versions of its programs.
import { messageOf, StackyardError } from "../../model/errors.js";
import { isOutage } from "../../model/outage.js";
import type { Settings } from "../../model/settings.js";
import { CATALOGUE_SOURCE, isBuiltInSource, PROGRAMS_SOURCE, type CodeSource } from "../../model/sources/source.js";
import type { Commit, Refs } from "../../programs/sources/git.js";
import { snapshotFolder } from "../../programs/sources/snapshot.js";
import { scanTree, type SourceScan } from "../../programs/versions/make.js";
import { sha256 } from "../../programs/versions/tree.js";
import type { SourceRow } from "../../store/code-tables.js";
import { lockPurpose } from "../../store/connect.js";
import { findProgram, listPrograms, updateProgram, upsertProgram } from "../../store/programs.js";
import { readStoreTime } from "../../store/connect.js";
import { findSource, upsertSource } from "../../store/sources.js";
import type { Db } from "../../store/tables.js";
import { findVersion } from "../../store/versions.js";
import type { Service } from "../service.js";
import { transact } from "../transaction.js";
import { recordVersion, setLatest } from "../versions/record.js";
import { storeCommit } from "./fetch.js";
import { findCommit, withCloneOf } from "./remote.js";

interface SyncOptions {
  /** Load broken programs again even if no file has changed, since a package registry may have been down. */
  retryBroken: boolean;
}

/** The result of reading a source once. */
interface Reading {
  seen: string;
  refs?: Refs;
  /** Both are absent if nothing has changed. */
  scan?: SourceScan;
  commit?: Commit;
}

/** Raise this when a release learns more from the same files, so that it reads again what an earlier one has read. */
const READING_FORMAT = 2;

/** The `programs` setting is a folder source that follows. */
export function programsSourceOf({ programs }: Settings): CodeSource {
  return { name: PROGRAMS_SOURCE, folder: programs.join(", "), path: ".", follow: true, pollSeconds: 0, ignore: [] };
}

/** A failure is written to the source's row, and not thrown. It changes no program and no version. */
export function syncSource(service: Service, source: CodeSource, options: SyncOptions): Promise<void> {
  // A retry may hang on a broken program, so it has its own key and does not block requests for the other programs.
  const key = options.retryBroken && source.folder !== undefined ? `retry of ${source.name}` : source.name;
  return service.codeCache.syncs.runAnew(key, () => syncOnce(service, source, options));
}

async function syncOnce(service: Service, source: CodeSource, { retryBroken }: SyncOptions): Promise<void> {
  const { store, codeCache, log } = service;
  const triedAt = await readStoreTime(store.db);
  const earlier = await findSource(store.db, source.name);
  // The `programs` setting is always read again, since another source may have dropped a program whose name it shares.
  const isDoubtful = Boolean(earlier?.error) || source.name === PROGRAMS_SOURCE;
  const lastSeen = retryBroken && isDoubtful ? null : (earlier?.seen ?? null);
  try {
    const reading = await read(service, source, lastSeen, retryBroken);
    const { scan } = reading;
    // A folder with `follow` is read for each request, so finding no change must not cost a write.
    if (!scan && !retryBroken && source.folder !== undefined) return;
    for (const { name, error } of scan?.broken ?? []) {
      if (!earlier?.error?.includes(error)) log.warn({ program: name }, error);
    }
    await saveUnlessOvertaken(service, source, triedAt, async (db) => {
      const found = { seen: reading.seen, refs: reading.refs ?? {}, synced_at: Date.now() };
      if (!scan) return found;
      const errors = await recordScan(db, source, scan, reading.commit);
      return { ...found, git_commit: reading.commit?.hash ?? null, error: errors.join("\n") || null };
    });
  } catch (error) {
    if (isOutage(error) || codeCache.signal.aborted) throw error;
    const message = messageOf(error);
    if (message !== earlier?.error) log.warn({ source: source.name }, `The sync failed. ${message}`);
    await saveUnlessOvertaken(service, source, triedAt, () => Promise.resolve({ seen: null, error: message }));
  }
}

async function read(
  service: Service,
  source: CodeSource,
  lastSeen: string | null,
  retryBroken: boolean,
): Promise<Reading> {
  const { codeCache } = service;
  const seenOf = (content: string): string =>
    sha256(JSON.stringify([READING_FORMAT, content, source.path, source.ignore, source.follow]));
  if (source.name === PROGRAMS_SOURCE) {
    const folders = await codeCache.programsFolders.read(retryBroken);
    return { seen: folders.hash, scan: folders.hash === lastSeen ? undefined : await folders.scan() };
  }
  if (source.folder !== undefined) {
    const snapshot = await snapshotFolder(codeCache, source, source.folder);
    const seen = seenOf(snapshot.hash);
    return seen === lastSeen ? { seen } : { seen, scan: await scanTree(codeCache, source, await snapshot.store()) };
  }

  // Loading the programs can take minutes, so it is done after the clone has been freed.
  const { stored, ...fetched } = await withCloneOf(service, source, async (clone) => {
    const refs = await clone.fetch();
    const ref = source.ref ?? "HEAD";
    const hash = await findCommit(clone, refs, ref);
    if (!hash) throw new StackyardError("sync_failed", `The repository has no branch, tag or commit "${ref}".`);
    const seen = seenOf(hash);
    return { seen, refs, stored: seen === lastSeen ? undefined : await storeCommit(service, clone, hash) };
  });
  return { ...fetched, commit: stored?.commit, scan: stored && (await scanTree(codeCache, source, stored.tree)) };
}

/** Of two processes that sync at once, the one that began later has seen the newer files, whichever ends first. */
async function saveUnlessOvertaken(
  service: Service,
  { name }: CodeSource,
  triedAt: number,
  save: (db: Db) => Promise<Partial<SourceRow>>,
): Promise<void> {
  await transact(service, async ({ db }) => {
    await lockPurpose(db, "sources");
    const row = await findSource(db, name);
    if (row && row.tried_at > triedAt) return;
    await upsertSource(db, name, { ...(await save(db)), tried_at: triedAt });
  });
}

/** Returns the reasons why programs cannot be loaded. */
async function recordScan(trx: Db, source: CodeSource, scan: SourceScan, commit?: Commit): Promise<string[]> {
  const errors = scan.broken.map(({ error }) => error);
  const from = { source: source.name, follows: source.follow, hasPlan: source.rollout !== undefined };
  for (const version of scan.versions) {
    const { name } = version.info;
    const owner = await findProgram(trx, name);
    if (owner?.latest && owner.source !== source.name && !isBuiltInSource(owner.source)) {
      if (source.name !== PROGRAMS_SOURCE) errors.push(`The source "${owner.source}" has a program "${name}" too.`);
      continue;
    }
    await recordVersion(trx, version, source.name, commit);
    await setLatest(trx, name, version.id, from);
  }

  await recordMissing(trx, source, scan);
  return errors;
}

/** A program that the scan has not found is broken, or has left the source. */
async function recordMissing(trx: Db, source: CodeSource, scan: SourceScan): Promise<void> {
  const found = new Set(scan.versions.map(({ info }) => info.name));
  const unclaimed = new Set(scan.broken.filter(({ name }) => !found.has(name)));
  for (const { name, latest } of await listPrograms(trx, source.name)) {
    if (found.has(name)) continue;
    const version = latest === null ? undefined : await findVersion(trx, latest);
    const place = version && version.layout.entry;
    const broken = scan.broken.find((one) => one.entry === place || one.name === name);
    if (broken) unclaimed.delete(broken);
    await updateProgram(trx, name, broken ? { error: broken.error } : { latest: null, error: null });
  }

  // A new program that is broken gets a row too, so that its author sees its error and not "There is no program".
  if (!source.follow || source.folder === undefined) return;
  for (const { name, error } of unclaimed) {
    const owner = await findProgram(trx, name);
    if (owner?.latest && owner.source !== CATALOGUE_SOURCE) continue;
    const unloaded = { latest: null, current: null, rolled_out: null };
    await upsertProgram(trx, { ...unloaded, name, source: source.name, follows: 1, error });
  }
}
