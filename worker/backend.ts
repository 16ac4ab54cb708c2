import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { backendIdentity, stateFolderOf } from "../model/backend.js";
import { StackyardError } from "../model/errors.js";
import type { Settings } from "../model/settings.js";
import { lockPurpose } from "../store/connect.js";
import { getServiceValue, setServiceValue } from "../store/service-values.js";
import type { Db } from "../store/tables.js";

const MARK: string = ".stackyard-backend";

export function backendUrlOf({ backendUrl }: Settings): string {
  if (backendUrl) return backendUrl;
  const advice =
    "Give a backend that every worker shares, such as s3://bucket. Otherwise each host would have its own private state.";
  throw new StackyardError("invalid_settings", `PULUMI_BACKEND_URL is not set. ${advice}`);
}

/**
 * A `file://` backend is one backend only if every worker sees the same folder. The first worker leaves a mark in it
 * and in the store, and a worker whose folder lacks that mark is refused.
 */
export async function requireSharedState(db: Db, url: string): Promise<void> {
  const folder = stateFolderOf(url);
  if (!folder) return;
  await db.transaction().execute(async (trx) => {
    await lockPurpose(trx, "backend");
    await requireSameFolder(trx, url);
    const found = readMark(folder);
    const mark = found ?? randomUUID();
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (!found) writeFileSync(join(folder, MARK), mark);
    await setServiceValue(trx, "file backend", mark);
  });
}

/** The part of `requireSharedState` that only reads. */
export async function requireSameFolder(db: Db, url: string): Promise<void> {
  const folder = stateFolderOf(url);
  if (!folder) return;
  const recorded = await getServiceValue(db, "file backend");
  if (recorded === undefined || recorded === readMark(folder)) return;
  throw new StackyardError(
    "invalid_settings",
    `${backendIdentity(url)} is not the state folder that this store's other workers use, so this host would have its own private state. ` +
      `Mount the same folder on every worker (it holds the file ${MARK}), or use a backend such as s3://.`,
  );
}

function readMark(folder: string): string | undefined {
  try {
    return readFileSync(join(folder, MARK), "utf8").trim();
  } catch {
    return undefined;
  }
}
