// The keys that sign runs' tokens. Clouds cache the published ones, so each is published long before it signs.
import { calculateJwkThumbprint, exportJWK, generateKeyPair, type JWK } from "jose";
import type { Page } from "../../model/deployments/deployment.js";
import { authorize } from "../../model/identity/access.js";
import { systemActor, type Actor } from "../../model/identity/actor.js";
import type { SigningKey } from "../../model/identity/identity.js";
import { DAY_MS } from "../../model/limits.js";
import type { Settings } from "../../model/settings.js";
import { lockPurpose } from "../../store/connect.js";
import type { SigningKeyRow } from "../../store/identity-tables.js";
import { deleteSigningKeys, insertSigningKey, listSigningKeys, setSignsFrom } from "../../store/signing-keys.js";
import { toTime } from "../../store/tables.js";
import { audit } from "../audit/record.js";
import type { Service } from "../service.js";
import { transact, type Transaction } from "../transaction.js";

export const ALGORITHM = "RS256";

/** Even after a rotation by hand, a key is published for this long before it signs. */
const LEAST_NOTICE_MS = 3_600_000;
/** The longest `timeoutSeconds` of a request. */
const LONGEST_REQUEST_MS = 7 * DAY_MS;

function signingKeyOf(rows: SigningKeyRow[], now: number): SigningKeyRow | undefined {
  // A host whose clock is behind must still find the first key.
  return rows.findLast((row) => row.signs_from <= now) ?? rows[0];
}

/** A run's tokens are all signed at its start, so a key stays for as long as a run can last after the next took over. */
function spentKeys({ engine }: Settings, rows: SigningKeyRow[], now: number): string[] {
  const keptMs = Math.max(LONGEST_REQUEST_MS, engine.timeoutSeconds * 1000) + engine.graceSeconds * 1000 + DAY_MS;
  return rows.filter((_row, index) => (rows[index + 1]?.signs_from ?? now) < now - keptMs).map(({ id }) => id);
}

function isUpToDate(settings: Settings, rows: SigningKeyRow[], now: number): boolean {
  return rows.some((row) => row.signs_from > now) && spentKeys(settings, rows, now).length === 0;
}

/** All that are published. Whoever needs them makes the next one and drops the spent ones, so no task has to. */
export async function publishedKeys(service: Service): Promise<SigningKeyRow[]> {
  const rows = await listSigningKeys(service.store.db);
  if (isUpToDate(service.settings, rows, Date.now())) return rows;
  return transact(service, async (tx) => {
    await lockPurpose(tx.db, "signing keys");
    return bringUpToDate(service.settings, tx, systemActor("key rotation"));
  });
}

async function bringUpToDate(
  settings: Settings,
  tx: Transaction,
  actor: Actor,
  details: object = {},
): Promise<SigningKeyRow[]> {
  const now = Date.now();
  const rows = await listSigningKeys(tx.db);
  if (actor.kind === "system" && isUpToDate(settings, rows, now)) return rows;

  const added: string[] = [];
  if (rows.length === 0) added.push(await addKey(tx, now));
  if (!rows.some((row) => row.signs_from > now))
    added.push(await addKey(tx, now + Math.round(settings.issuer.rotateDays * DAY_MS)));
  const dropped = spentKeys(settings, rows, now);
  await deleteSigningKeys(tx.db, dropped);
  await audit(tx.db, actor, { action: "key.rotate", details: { added, dropped, ...details } });
  return listSigningKeys(tx.db);
}

async function addKey({ db, keys }: Transaction, signsFrom: number): Promise<string> {
  const pair = await generateKeyPair(ALGORITHM, { extractable: true });
  const publicKey = await exportJWK(pair.publicKey);
  const id = await calculateJwkThumbprint(publicKey);
  await insertSigningKey(db, {
    id,
    public_key: { ...publicKey, kid: id, alg: ALGORITHM, use: "sig" },
    private_key: keys.seal(await exportJWK(pair.privateKey), id),
    created_at: Date.now(),
    signs_from: signsFrom,
  });
  return id;
}

export async function currentPrivateKey(service: Service): Promise<{ id: string; key: JWK }> {
  const { id, private_key } = signingKeyOf(await publishedKeys(service), Date.now()) as SigningKeyRow;
  return { id, key: service.store.keys.open<JWK>(private_key, id) };
}

export async function findSigningKeys(service: Service, actor: Actor): Promise<Page<SigningKey>> {
  authorize(actor, "administer");
  return pageOfKeys(await publishedKeys(service));
}

/** Has the next key take over early. With `revoke`, every key is replaced at once, and tokens in use stop working. */
export function rotateSigningKeys(service: Service, actor: Actor, revoke: boolean): Promise<Page<SigningKey>> {
  authorize(actor, "administer");
  return transact(service, async (tx) => {
    await lockPurpose(tx.db, "signing keys");
    const rows = await listSigningKeys(tx.db);
    const next = rows.find((row) => row.signs_from > Date.now());
    const revoked = revoke ? rows.map(({ id }) => id) : [];
    await deleteSigningKeys(tx.db, revoked);
    if (next && !revoke) await setSignsFrom(tx.db, next.id, Math.max(Date.now(), next.created_at + LEAST_NOTICE_MS));
    return pageOfKeys(await bringUpToDate(service.settings, tx, actor, { revoked }));
  });
}

function pageOfKeys(rows: SigningKeyRow[]): Page<SigningKey> {
  const now = Date.now();
  const signing = signingKeyOf(rows, now);
  const statusOf = (row: SigningKeyRow): SigningKey["status"] => {
    if (row === signing) return "signing";
    return row.signs_from > now ? "next" : "retired";
  };
  const items = rows.map((row) => ({
    id: row.id,
    status: statusOf(row),
    createdAt: toTime(row.created_at),
    signsFrom: toTime(row.signs_from),
  }));
  return { items, next: null };
}
