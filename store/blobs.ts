// The contents of files, each stored once under its SHA-256. A repository can hold secrets, so they are sealed.
import { chunk } from "es-toolkit";
import { promisify } from "node:util";
import { gunzipSync, gzip } from "node:zlib";
import { StackyardError } from "../model/errors.js";
import { inTransaction } from "./connect.js";
import { insertIfNew, readColumn, ROWS_PER_STATEMENT } from "./queries.js";
import type { Store } from "./store.js";
import type { Db } from "./tables.js";

/** A large file is stored in parts, so that no statement holds the store for long. */
const PART_BYTES = 256 * 1024;
const PARTS_PER_STATEMENT = 16;
/** A blob that no version refers to is kept this long after its last use, since a sync may be about to refer to it. */
export const BLOB_GRACE_MS = 6 * 3_600_000;

/** Returns the hashes that the store lacks, and protects the others from collection for some hours. */
export async function claimBlobs(db: Db, hashes: string[]): Promise<Set<string>> {
  const missing = new Set(hashes);
  const now = Date.now();
  for (const some of chunk([...missing], ROWS_PER_STATEMENT)) {
    const stale = db.updateTable("blobs").where("hash", "in", some);
    await stale
      .where("used_at", "<", now - BLOB_GRACE_MS / 2)
      .set({ used_at: now })
      .execute();
    const stored = db.selectFrom("blobs").where("hash", "in", some).where("parts", ">", 0);
    for (const hash of await readColumn(stored, "hash")) missing.delete(hash);
  }
  return missing;
}

/**
 * Stores the contents that the store lacks. `contents` is keyed by hash, and should have at most a few hundred entries.
 */
export async function putBlobs({ db, keys }: Store, contents: Map<string, Buffer>): Promise<void> {
  const missing = await claimBlobs(db, [...contents.keys()]);
  // They are sorted, so that two writers take PostgreSQL's locks in the same order.
  const wanted = [...contents].filter(([hash]) => missing.has(hash)).sort(([a], [b]) => (a < b ? -1 : 1));
  if (wanted.length === 0) return;
  const parts: { hash: string; part: number; data: string }[] = [];
  const headers = wanted.map(([hash, { length }]) => ({ hash, parts: countParts(length), used_at: Date.now() }));
  for (const [hash, bytes] of wanted) {
    for (let part = 0; part < countParts(bytes.length); part++) {
      const packed = await promisify(gzip)(bytes.subarray(part * PART_BYTES, (part + 1) * PART_BYTES), { level: 1 });
      parts.push({ hash, part, data: keys.sealBytes(packed, hash) });
    }
  }

  // A blob counts as stored only once `parts` is set. Its row comes first, so that the collector finds abandoned parts.
  const unfinished = headers.map((header) => ({ ...header, parts: 0 }));
  await insertIfNew(db, "blobs", unfinished);
  const areSmall = parts.length === wanted.length;
  for (const some of chunk(parts, areSmall ? ROWS_PER_STATEMENT : PARTS_PER_STATEMENT)) {
    await insertIfNew(db, "blob_parts", some);
  }
  await db
    .insertInto("blobs")
    .values(headers)
    .onConflict((conflict) => conflict.column("hash").doUpdateSet((eb) => ({ parts: eb.ref("excluded.parts") })))
    .execute();
}

function countParts(bytes: number): number {
  return Math.max(1, Math.ceil(bytes / PART_BYTES));
}

/** Returns the contents by hash. Ask for at most a few hundred at a time, and for no more than fits in memory. */
export async function getBlobs({ db, keys }: Store, hashes: string[]): Promise<Map<string, Buffer>> {
  const pieces = new Map(hashes.map((hash): [string, Buffer[]] => [hash, []]));
  for (let first = 0, found = hashes.length; found > 0; first += PARTS_PER_STATEMENT) {
    const rows = await db
      .selectFrom("blob_parts")
      .selectAll()
      .where("hash", "in", hashes)
      .where("part", ">=", first)
      .where("part", "<", first + PARTS_PER_STATEMENT)
      .orderBy("part")
      .execute();
    for (const { hash, data } of rows) pieces.get(hash)?.push(gunzipSync(keys.openBytes(data, hash)));
    found = rows.length;
  }
  const lost = hashes.find((hash) => pieces.get(hash)?.length === 0);
  if (lost) throw new StackyardError("unknown_version", `The store has lost a file of this version (${lost}).`);
  return new Map([...pieces].map(([hash, parts]) => [hash, Buffer.concat(parts)]));
}

export function listBlobsUnusedSince(db: Db, time: number): Promise<string[]> {
  return readColumn(db.selectFrom("blobs").where("used_at", "<", time), "hash");
}

/** Skips any blob that `claimBlobs` has protected since `time`. */
export async function deleteBlobs(db: Db, hashes: string[], time: number): Promise<void> {
  for (const some of chunk(hashes, ROWS_PER_STATEMENT)) {
    await inTransaction(db, async (trx) => {
      const unused = trx.deleteFrom("blobs").where("hash", "in", some).where("used_at", "<", time);
      const deleted = (await unused.returning("hash").execute()).map((row) => row.hash);
      if (deleted.length > 0) await trx.deleteFrom("blob_parts").where("hash", "in", deleted).execute();
    });
  }
}
