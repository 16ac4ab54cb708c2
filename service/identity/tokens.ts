// Making, listing and revoking tokens.
import { uniq } from "es-toolkit";
import { authorizeGiving, isAllowed, refuseFor } from "../../model/access.js";
import { callerIdOf, ownerOf, type Actor, type Owner } from "../../model/actor.js";
import type { Page, Paging } from "../../model/deployment.js";
import { StackyardError } from "../../model/errors.js";
import { withinGrants } from "../../model/grants.js";
import type { Me, NewToken, Token, TokenRequest } from "../../model/identity.js";
import { limits } from "../../model/limits.js";
import { parseSelector } from "../../model/selector.js";
import type { Settings } from "../../model/settings.js";
import type { TokenRow } from "../../store/identity-tables.js";
import { toTime, type Db } from "../../store/tables.js";
import {
  countTokens,
  deleteTokensExpiredBefore,
  findToken,
  listTokens,
  updateToken,
  type TokenFilter,
} from "../../store/tokens.js";
import { audit } from "../audit/record.js";
import { wakeRollouts } from "../rollouts/status.js";
import type { Service } from "../service.js";
import { transact } from "../transaction.js";
import { credentialOf, issueToken, toToken } from "./credentials.js";

const DAY_MS: number = 86_400_000;
const DEFAULT_DAYS: number = 30;
/** How long a token can still be listed after it has expired. */
const KEPT_DAYS: number = 90;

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

/** The token never has more rights than its maker has at the moment of its use. */
export function createToken(service: Service, maker: Actor, request: TokenRequest): Promise<NewToken> {
  const { name, expiresAt: asked, ...grant } = request;
  if (maker.kind === "job") refuseFor(maker, "cannot make tokens, since they would outlast it");
  authorizeGiving(maker, grant);
  requireFreeName(service.settings, name);
  for (const { selector } of withinGrants(grant, maker.grants)) if (selector) parseSelector(selector);

  return transact(service, async ({ db }) => {
    const parent = maker.kind === "token" && maker.tokenId ? await findToken(db, maker.tokenId) : undefined;
    const depth = (parent?.depth ?? 0) + 1;
    await requireRoom(db, maker, depth);
    const expiresAt = expiryOf(asked, parent);
    const issue = { kind: "token", name, owner: ownerOfTokenBy(maker), grant, expiresAt, maker, depth } as const;
    const { row, shown } = await issueToken(db, issue);
    const details = { name, ...grant, expiresAt: shown.expiresAt };
    await audit(db, maker, { action: "token.create", target: row.id, details });
    return shown;
  });
}

/**
 * A token counts as its maker when approvers are counted. Without a provider, an administrator's token makes one for
 * each teammate, and those stand for themselves.
 */
function ownerOfTokenBy(maker: Actor): Owner | undefined {
  const owner = ownerOf(maker);
  const isBehindPerson = owner.id.startsWith("per_");
  return isAllowed(maker, "administer") && !isBehindPerson ? undefined : owner;
}

function requireFreeName({ tokens }: Settings, name: string): void {
  if (name === "admin" || tokens.some((token) => token.name === name)) {
    throw new StackyardError("invalid_request", `name: "${name}" is taken by a token of the settings`);
  }
}

async function requireRoom(db: Db, maker: Actor, depth: number): Promise<void> {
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
  throw new StackyardError("invalid_request", `expiresAt: must be between now and ${toTime(latest)}; ${rule}`);
}

/** An administrator manages every token, a person their own, and a token those that it made. */
function managedBy(actor: Actor): Pick<TokenFilter, "makerId" | "makerOwnerId"> {
  if (isAllowed(actor, "administer")) return {};
  return actor.kind === "person" ? { makerOwnerId: ownerOf(actor).id } : { makerId: callerIdOf(actor) };
}

export interface TokenQuery extends Paging {
  kind?: Token["kind"];
  /** Also those that are revoked or expired. */
  ended?: boolean;
}

export async function findTokens({ store }: Service, actor: Actor, query: TokenQuery): Promise<Page<Token>> {
  const filter = { ...managedBy(actor), kind: query.kind ?? "token", liveAt: query.ended ? undefined : Date.now() };
  const { items, next } = await listTokens(store.db, filter, query);
  return { items: items.map(toToken), next };
}

/** It also stops the tokens that this one made, and the work that any of them asked for. */
export function revokeToken(service: Service, actor: Actor, id: string): Promise<Token> {
  return transact(service, async (tx) => {
    const row = await findToken(tx.db, id);
    if (!row || !mayRevoke(actor, row)) {
      throw new StackyardError("not_found", `There is no token ${id}. \`stackyard token list\` shows their IDs.`);
    }
    if (row.revoked_at !== null) return toToken(row);
    await updateToken(tx.db, row, { revoked_at: Date.now() });
    const details = { kind: row.kind, name: row.name, owner: row.owner_name };
    await audit(tx.db, actor, { action: "token.revoke", target: id, details });
    await wakeRollouts(tx);
    return toToken(row);
  });
}

function mayRevoke(actor: Actor, row: TokenRow): boolean {
  const { makerId = row.maker_id, makerOwnerId = row.maker_owner_id } = managedBy(actor);
  return row.id === actor.tokenId || (makerId === row.maker_id && makerOwnerId === row.maker_owner_id);
}

export function pruneTokens({ store }: Service): Promise<void> {
  return deleteTokensExpiredBefore(store.db, Date.now() - KEPT_DAYS * DAY_MS);
}
