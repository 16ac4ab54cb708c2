// Making, listing and revoking tokens.
import { uniq } from "es-toolkit";
import type { Page, Paging } from "../../model/deployments/deployment.js";
import { invalid, StackyardError } from "../../model/errors.js";
import { authorize, authorizeGiving, isAllowed, refuseFor } from "../../model/identity/access.js";
import { callerIdOf, ownerOf, type Actor, type Owner } from "../../model/identity/actor.js";
import { givesScope, withinGrants, type Grant, type Scope } from "../../model/identity/grants.js";
import type {
  Me,
  NewToken,
  Removal,
  RevokedToken,
  Token,
  TokenRequest,
  TokenWork,
} from "../../model/identity/identity.js";
import { DAY_MS, limits } from "../../model/limits.js";
import type { Settings } from "../../model/settings.js";
import { parseSelector } from "../../model/stacks/selector.js";
import type { TokenRow } from "../../store/identity-tables.js";
import { toTime, type Db } from "../../store/tables.js";
import {
  countTokens,
  deleteTokensExpiredBefore,
  findToken,
  isServiceAccount,
  listLiveDescendants,
  listTokens,
  updateToken,
  type TokenFilter,
} from "../../store/tokens.js";
import { audit } from "../audit/record.js";
import { idForKey } from "../ids.js";
import type { Service } from "../service.js";
import { transact } from "../transaction.js";
import { credentialOf, holderOf, issueToken, toToken } from "./credentials.js";
import { rightsWith } from "./rights.js";
import { endWorkOf, findWorkOf } from "./work.js";

const DEFAULT_DAYS = 30;
/** How long a token can still be listed after it has expired. */
const KEPT_DAYS = 90;

export async function readMe({ store }: Service, actor: Actor): Promise<Me> {
  const row = await credentialOf(store.db, actor);
  return {
    kind: actor.kind,
    name: actor.name,
    tokenId: actor.tokenId ?? null,
    owner: ownerOf(actor).name,
    scopes: uniq(actor.grants.flatMap((grant) => grant.scopes)),
    grants: actor.grants,
    expiresAt: toTime(row?.expires_at ?? null),
  };
}

const UNCONFINED =
  "This server runs programs without a sandbox. A token that can run one can read the server's keys, whatever its limits.";

/** Unless it is a service account, the token never has more rights than its maker has at the moment of its use. */
export function createToken(
  service: Service,
  maker: Actor,
  request: TokenRequest,
  idempotencyKey?: string,
): Promise<NewToken> {
  const { name, expiresAt: asked, service: isService, ...grant } = request;
  if (isService) authorizeServiceAccount(maker, grant);
  if (maker.kind === "job") refuseFor(maker, "cannot make tokens, since they would outlast it");
  authorizeGiving(maker, grant);
  requireFreeName(service.settings, name);
  for (const { selector } of withinGrants(grant, maker.grants)) if (selector) parseSelector(selector);

  return transact(service, async ({ db }) => {
    const id = idempotencyKey === undefined ? undefined : idForKey("tok", maker, idempotencyKey);
    if (id !== undefined && (await findToken(db, id))) {
      const message = `This request has made the token ${id} already. Its value cannot be shown again, so revoke it and make another.`;
      throw new StackyardError("idempotency_conflict", message);
    }
    const parent =
      maker.kind === "token" && maker.tokenId && !isService ? await findToken(db, maker.tokenId) : undefined;
    const depth = (parent?.depth ?? 0) + 1;
    await requireWithinTokenLimits(db, maker, depth);
    const expiresAt = expiryOf(asked, parent);
    const issue = { kind: "token", name, owner: ownerOfTokenBy(maker), grant, expiresAt, maker, depth } as const;
    const { row, shown } = await issueToken(db, { ...issue, id, ofService: isService ?? parent?.of_service === 1 });
    const details = { name, service: isService, ...grant, expiresAt: shown.expiresAt };
    await audit(db, maker, { action: "token.create", target: row.id, details });
    const isLimited = !isAllowed({ ...maker, grants: [grant] }, "administer");
    const canRunCode = givesScope(grant, "preview") || givesScope(grant, "signup");
    return isLimited && canRunCode && service.settings.isDev && !service.codeCache.sandbox
      ? { ...shown, warning: UNCONFINED }
      : shown;
  });
}

/** Nothing narrows a service account's rights later, so its maker must have each of its scopes without limit. */
function authorizeServiceAccount(maker: Actor, grant: Grant): void {
  authorize(maker, "administer");
  const isHeld = (scope: Scope): boolean =>
    maker.grants.some((own) => givesScope(own, scope) && !own.projects && !own.selector && !own.profiles);
  const scope = grant.scopes.find((given) => !isHeld(given));
  if (scope) refuseFor(maker, `cannot give a service account "${scope}", which it has only within limits`);
}

/**
 * A token's owner is its maker's owner. But when an administrator's token that belongs to no person makes one, the new
 * token is its own owner. That is how teammates get separate tokens without an OpenID provider.
 */
function ownerOfTokenBy(maker: Actor): Owner | undefined {
  const owner = ownerOf(maker);
  const isBehindPerson = owner.id.startsWith("per_");
  return isAllowed(maker, "administer") && !isBehindPerson ? undefined : owner;
}

function requireFreeName({ tokens }: Settings, name: string): void {
  if (name === "admin" || tokens.some((token) => token.name === name)) {
    throw invalidField("name", `"${name}" is taken by a token of the settings`);
  }
}

async function requireWithinTokenLimits(db: Db, maker: Actor, depth: number): Promise<void> {
  if (depth > limits.tokenDepth) refuseFor(maker, `is the last of a chain of ${limits.tokenDepth} tokens`);
  const count = await countTokens(db, { kind: "token", makerOwnerId: ownerOf(maker).id, liveAt: Date.now() });
  if (count < limits.tokensPerOwner) return;
  const message = `${ownerOf(maker).name} has ${limits.tokensPerOwner} tokens, which is the limit. Revoke some.`;
  throw new StackyardError("invalid_request", message);
}

function expiryOf(asked: string | undefined, parent: TokenRow | undefined): number {
  const now = Date.now();
  const latest = Math.min(now + limits.tokenDays * DAY_MS, parent?.expires_at ?? Infinity);
  if (asked === undefined) return Math.min(now + DEFAULT_DAYS * DAY_MS, latest);
  const time = Date.parse(asked);
  if (time > now && time <= latest) return time;
  const rule = `a token lasts at most ${limits.tokenDays} days, and no longer than a token that made it`;
  throw invalidField("expiresAt", `must be between now and ${toTime(latest)}; ${rule}`);
}

function invalidField(path: string, message: string): StackyardError {
  return invalid("invalid_request", "The token cannot be made", [{ path, message }]);
}

/** An administrator manages every token, a person their own, and a token those that it made. */
function managedBy(actor: Actor): Pick<TokenFilter, "makerId" | "makerOwnerId"> {
  if (isAllowed(actor, "administer")) return {};
  return actor.kind === "person" ? { makerOwnerId: ownerOf(actor).id } : { makerId: callerIdOf(actor) };
}

interface TokenQuery extends Paging {
  kind?: Token["kind"];
  /** Also those that are revoked or expired. */
  ended?: boolean;
}

export async function findTokens({ store }: Service, actor: Actor, query: TokenQuery): Promise<Page<Token>> {
  const filter = { ...managedBy(actor), kind: query.kind ?? "token", liveAt: query.ended ? undefined : Date.now() };
  const { items, next } = await listTokens(store.db, filter, query);
  return { items: await Promise.all(items.map((row) => toToken(store.db, row))), next };
}

/** It also revokes the tokens that this one made, and stops the work that any of them asked for. */
export function revokeToken(service: Service, actor: Actor, id: string, removal: Removal = {}): Promise<RevokedToken> {
  return transact(service, async (tx) => {
    const row = await getManagedToken(tx.db, actor, id);
    if (row.revoked_at !== null) return { ...(await toToken(tx.db, row)), stopped: [], handedOver: [] };
    const work = await endWorkOf(tx, actor, id, await heirOf(tx.db, actor, removal));
    const now = Date.now();
    await updateToken(tx.db, row, { revoked_at: now });
    for (const made of await listLiveDescendants(tx.db, id, now)) await updateToken(tx.db, made, { revoked_at: now });
    const details = { kind: row.kind, name: row.name, owner: row.owner_name };
    await audit(tx.db, actor, { action: "token.revoke", target: id, details });
    return { ...(await toToken(tx.db, row)), ...work };
  });
}

/** The work and the tokens that revoking the token would stop. */
export async function readTokenWork({ store: { db } }: Service, actor: Actor, id: string): Promise<TokenWork> {
  await getManagedToken(db, actor, id);
  const tokens = (await listLiveDescendants(db, id, Date.now())).filter(({ kind }) => kind === "token");
  return { items: await findWorkOf(db, id), next: null, tokens: tokens.map(({ name }) => name) };
}

/**
 * Who takes over the work. It must be the caller, a token of theirs or a service account, so that nobody is given work
 * unasked.
 */
export async function heirOf(db: Db, actor: Actor, { handOverTo }: Removal): Promise<Actor | undefined> {
  if (handOverTo === undefined) return undefined;
  if (handOverTo === "me") return actor;
  const row = await getManagedToken(db, actor, handOverTo);
  const isOwn =
    row.id === actor.tokenId || row.maker_id === callerIdOf(actor) || row.maker_owner_id === ownerOf(actor).id;
  if (row.kind === "token" && (isOwn || isServiceAccount(row))) return rightsWith(db, holderOf(row), row);
  throw new StackyardError(
    "invalid_request",
    "Work can be handed over only to you, a service account or a token of your own.",
  );
}

async function getManagedToken(db: Db, actor: Actor, id: string): Promise<TokenRow> {
  const row = await findToken(db, id);
  if (row && mayRevoke(actor, row)) return row;
  throw new StackyardError("not_found", `There is no token ${id}.`);
}

function mayRevoke(actor: Actor, row: TokenRow): boolean {
  const { makerId = row.maker_id, makerOwnerId = row.maker_owner_id } = managedBy(actor);
  return row.id === actor.tokenId || (makerId === row.maker_id && makerOwnerId === row.maker_owner_id);
}

export function pruneTokens({ store }: Service): Promise<void> {
  return deleteTokensExpiredBefore(store.db, Date.now() - KEPT_DAYS * DAY_MS);
}
