// Finds a program's source, and its latest and current versions. A folder that follows is read again for each request.
import { existsSync } from "node:fs";
import { CATALOGUE_SOURCE, isBuiltInSource, PROGRAMS_SOURCE, type CodeSource } from "../../model/code-sources.js";
import { StackyardError } from "../../model/errors.js";
import type { Settings } from "../../model/settings.js";
import { brokenError, type UsableEntry } from "../../programs/registry/index.js";
import { versionOfLocal } from "../../programs/versions/make.js";
import type { ProgramRow } from "../../store/code-tables.js";
import { lockPurpose } from "../../store/connect.js";
import { findProgram } from "../../store/programs.js";
import { findSource, listSources } from "../../store/sources.js";
import { orRefusal } from "../refusal.js";
import type { Service } from "../service.js";
import { syncSource } from "../sources/sync.js";
import { transact } from "../transaction.js";
import { recordVersion, setLatest } from "./record.js";

/**
 * Undefined if there has never been such a program, and `latest` is null if there no longer is. It throws for a
 * program of a folder that follows, while that program cannot be loaded.
 */
export async function refreshProgram(service: Service, name: string): Promise<ProgramRow | undefined> {
  const { store, settings, registry } = service;
  await syncNewSources(service);
  let row = await findProgram(store.db, name);
  const followed = followedFolders(settings);
  const own = followed.find((source) => source.name === row?.source);
  if (own) row = await readFollowedFolder(service, own, name);
  if (row && isFromStore(settings, row)) return row;

  const entry = await registry.find(name);
  if (entry) return refreshLocal(service, entry, row);
  if (own || followed.length === 0) return row && { ...row, latest: null };

  // The program may be a new file in one of the folders.
  for (const source of followed) await syncSource(service, source, { retryBroken: false });
  row = await findProgram(store.db, name);
  return row && (isFromStore(settings, row) ? row : { ...row, latest: null });
}

/** For lists that compare stacks with their programs' versions. A program that cannot be loaded keeps what it had. */
export async function refreshPrograms(service: Service, names: string[]): Promise<void> {
  for (const name of names) await orRefusal(refreshProgram(service, name));
}

/**
 * A source's program takes the place of one in the `programs` folder or the catalogue. A host that lacks the `programs`
 * folder goes by what another host has stored of it.
 */
export function isFromStore(settings: Settings, { source, latest }: ProgramRow): boolean {
  if (latest === null || source === CATALOGUE_SOURCE) return false;
  return source !== PROGRAMS_SOURCE || !settings.programs.some((folder) => existsSync(folder));
}

/** The first request after a source is added waits for its first sync, and does not find its programs unknown. */
export async function syncNewSources(service: Service): Promise<void> {
  const { sources } = service.settings;
  if (sources.length === 0) return;
  const tried = new Set((await listSources(service.store.db)).map((row) => row.name));
  for (const source of sources) {
    if (!tried.has(source.name)) await syncSource(service, source, { retryBroken: false });
  }
}

export function followedFolders({ sources }: Settings): CodeSource[] {
  return sources.filter(({ follow, folder }) => follow && folder !== undefined && existsSync(folder));
}

async function readFollowedFolder(service: Service, source: CodeSource, name: string): Promise<ProgramRow | undefined> {
  const { db } = service.store;
  await syncSource(service, source, { retryBroken: false });
  const synced = await findSource(db, source.name);
  if (synced?.seen === null) {
    throw new StackyardError("sync_failed", `The source "${source.name}" cannot be read. ${synced.error}`);
  }
  const row = await findProgram(db, name);
  if (row?.error) throw brokenError(name, row.error);
  return row;
}

async function refreshLocal(service: Service, entry: UsableEntry, row?: ProgramRow): Promise<ProgramRow | undefined> {
  const { name } = entry.info;
  const source = entry.kind === "catalogue" ? CATALOGUE_SOURCE : PROGRAMS_SOURCE;
  const { id, made } = await versionOfLocal(service.library, entry);
  if (!made && row?.source === source && row.latest === id) return row;

  return transact(service, async ({ db }) => {
    await lockPurpose(db, "sources");
    if (made) await recordVersion(db, made, source);
    const owner = await findProgram(db, name);
    if (owner?.latest && !isBuiltInSource(owner.source)) return owner;
    await setLatest(db, name, id, { source, follows: true, hasPlan: false });
    return findProgram(db, name);
  });
}
