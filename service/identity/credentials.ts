// The secret values of tokens and sessions: how one is issued, and whom it identifies.
import { hash, randomBytes } from "node:crypto";
import { StackyardError } from "../../model/errors.js";
import { callerIdOf, ownerOf, type Actor, type Owner } from "../../model/identity/actor.js";
import type { Grant } from "../../model/identity/grants.js";
import type { NewToken, Token } from "../../model/identity/identity.js";
import type { TokenRow } from "../../store/identity-tables.js";
import { toTime, type Db } from "../../store/tables.js";
import { findToken, findTokenByHash, insertToken, isServiceAccount, updateToken } from "../../store/tokens.js";
import { newId } from "../ids.js";
import type { Service } from "../service.js";
import { toStoredActor } from "./actors.js";
import { currentRightsOf, LostRightsError, rightsWith } from "./rights.js";

/** Secret scanners can look for it. */
const TOKEN_PREFIX = "styd_";
const TOKEN_BYTES = 32;
/** A token's time of last use is written at most this often. */
const USE_PRECISION_MS = 60_000;

const actorKinds = { token: "token", session: "person", job: "job" } as const;

/** A token is 256 random bits, so it needs no slow hash. */
export function hashOfToken(value: string): string {
  return hash("sha256", value);
}

interface Issue {
  /** Default: a random one. */
  id?: string;
  kind: TokenRow["kind"];
  name: string;
  /** Absent if the token is its own owner. */
  owner?: Owner;
  grant: Grant;
  expiresAt: number;
  maker?: Actor;
  depth?: number;
  ofService?: boolean;
  /** For a session that is opened with a token of the settings: that token's hash. The session ends when it changes. */
  listedHash?: string;
}

/** Only the value's hash is stored, so this answer is the one place that has it. */
export async function issueToken(trx: Db, issue: Issue): Promise<{ row: TokenRow; shown: NewToken }> {
  const { kind, name, maker, id = newId("tok") } = issue;
  const value = TOKEN_PREFIX + randomBytes(TOKEN_BYTES).toString("hex");
  const owner = issue.owner ?? { id, name };
  const row = await insertToken(trx, {
    id,
    kind,
    hash: hashOfToken(value),
    name,
    owner_id: owner.id,
    owner_name: owner.name,
    maker: maker && toStoredActor(maker),
    maker_id: maker && callerIdOf(maker),
    maker_owner_id: maker ? ownerOf(maker).id : owner.id,
    depth: issue.depth ?? 0,
    of_service: Number(issue.ofService ?? false),
    own_grant: issue.grant,
    token_check: issue.listedHash && hashOfToken(value + issue.listedHash),
    created_at: Date.now(),
    expires_at: Math.round(issue.expiresAt),
  });
  return { row, shown: { ...(await toToken(trx, row)), token: value } };
}

export async function toToken(db: Db, row: TokenRow): Promise<Token> {
  return {
    id: row.id,
    kind: row.kind,
    name: row.name,
    ...row.own_grant,
    service: isServiceAccount(row),
    owner: row.owner_name,
    createdBy: row.maker === null ? row.name : row.maker.name,
    createdAt: toTime(row.created_at),
    expiresAt: toTime(row.expires_at),
    lastUsedAt: toTime(row.used_at),
    revokedAt: toTime(row.revoked_at),
    ...(await lifeOf(db, row)),
  };
}

/** Whether a token works, and with which rights. Each request is judged by this, and each list shows it. */
async function lifeOf(db: Db, row: TokenRow): Promise<Pick<Token, "status" | "statusReason"> & { grants: Grant[] }> {
  if (row.revoked_at !== null) return { status: "revoked", statusReason: null, grants: [] };
  if (row.expires_at <= Date.now()) return { status: "expired", statusReason: null, grants: [] };
  const caller = callerOf(row);
  try {
    const { grants } = await (caller.sessionId ? currentRightsOf(db, caller) : rightsWith(db, caller, row));
    return { status: "active", statusReason: null, grants };
  } catch (error) {
    if (!(error instanceof LostRightsError)) throw error;
    return { status: "suspended", statusReason: error.reason, grants: [] };
  }
}

/** A session that was opened with a token acts as that token. */
function callerOf(row: TokenRow): Actor {
  return row.kind === "session" && row.maker ? { ...row.maker, sessionId: row.id } : holderOf(row);
}

/** Who the token stands for, without any rights. */
export function holderOf(row: TokenRow): Actor {
  const owner = { id: row.owner_id, name: row.owner_name };
  return { kind: actorKinds[row.kind], name: row.name, tokenId: row.id, owner, grants: [] };
}

/** Turns away a caller who has no rights, but whom the audit log can name, such as the holder of a revoked token. */
export class KnownCallerError extends StackyardError {
  constructor(
    code: "unauthorized" | "forbidden",
    readonly caller: Actor,
    message: string,
  ) {
    super(code, message);
  }
}

/** The actor that a value stands for, or undefined if it is no token from the store. */
export async function identifyToken(
  { store: { db } }: Service,
  value: string,
  listedHashes: string[] = [],
): Promise<Actor | undefined> {
  const row = value.startsWith(TOKEN_PREFIX) ? await findTokenByHash(db, hashOfToken(value)) : undefined;
  if (!row) return undefined;
  const actor = await liveActorOf(db, row);
  if (row.token_check !== null && !listedHashes.some((hash) => hashOfToken(value + hash) === row.token_check)) {
    throw new KnownCallerError("unauthorized", actor, "This session's token has been changed. Sign in again.");
  }
  if (Date.now() - (row.used_at ?? 0) > USE_PRECISION_MS) {
    // A failed write is ignored, so that callers can still read while the store is full or read-only.
    await updateToken(db, row, { used_at: Date.now() }).catch(() => undefined);
  }
  return actor;
}

/** Checks a long-running request's token again. It throws once a new request with that token would be refused. */
export async function identifyAgain(db: Db, actor: Actor): Promise<Actor> {
  const row = await credentialOf(db, actor);
  return row ? liveActorOf(db, row) : actor;
}

/** The row of the session or the token that the actor has sent. Undefined for a token of the settings. */
export async function credentialOf(db: Db, { sessionId, tokenId }: Actor): Promise<TokenRow | undefined> {
  const id = sessionId ?? tokenId;
  return id === undefined ? undefined : findToken(db, id);
}

async function liveActorOf(db: Db, row: TokenRow): Promise<Actor> {
  const { status, statusReason, grants } = await lifeOf(db, row);
  if (status === "active") return { ...callerOf(row), grants };
  const subject = row.kind === "session" ? "session" : "token";
  const advice = row.kind === "session" ? " Sign in again." : "";
  const messages = {
    revoked: `This ${subject} has been revoked.${advice}`,
    expired: `This ${subject} expired at ${toTime(row.expires_at)}.${advice}`,
    suspended: `This ${subject} is suspended. ${statusReason}`,
  };
  throw new KnownCallerError("unauthorized", callerOf(row), messages[status]);
}
