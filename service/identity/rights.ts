// Looks up an actor's present rights: for each request, and again whenever work acts on its behalf. A runner uses this
// too.

import { StackyardError } from "../../model/errors.js";
import { describeActor, ownerOf, type Actor } from "../../model/identity/actor.js";
import { withinGrants, type Grant } from "../../model/identity/grants.js";
import type { AccessRules, GroupRule } from "../../model/identity/settings.js";
import type { TokenRow } from "../../store/identity-tables.js";
import { findPerson } from "../../store/people.js";
import type { Db } from "../../store/tables.js";
import { readTokenLists } from "../../store/token-lists.js";
import { findToken, isServiceAccount } from "../../store/tokens.js";
import { tokenActor } from "./actors.js";

/**
 * The actor with the rights that it has now. It throws `forbidden` if it has been revoked or removed. Work outlasts
 * the session or the CI job that asked for it, so their end does not count here.
 */
export async function currentRightsOf(db: Db, actor: Actor): Promise<Actor> {
  if (actor.kind === "system") return actor;
  const row = actor.tokenId === undefined ? undefined : await findToken(db, actor.tokenId);
  return rightsWith(db, actor, row);
}

/** Like `currentRightsOf`, for a caller that has already read the actor's token. */
export async function rightsWith(db: Db, actor: Actor, row: TokenRow | undefined): Promise<Actor> {
  if (row?.revoked_at)
    throw new LostRightsError(actor, actor.kind === "person" ? "has had this session revoked" : "has been revoked");
  if (actor.kind === "person") return { ...actor, grants: await grantsOfPerson(db, actor) };
  if (actor.kind === "job") return { ...actor, grants: await grantsOfJob(db, actor) };
  if (actor.tokenId === undefined) return { ...actor, grants: await grantsOfListedToken(db, actor) };

  if (!row?.maker || row.expires_at <= Date.now()) throw new LostRightsError(actor, "has expired");
  if (isServiceAccount(row)) return { ...actor, grants: [row.own_grant] };
  const maker = await currentRightsOf(db, row.maker);
  return { ...actor, grants: withinGrants(row.own_grant, maker.grants) };
}

/**
 * Who an actor counts as where approvers must differ. Without an OpenID provider, an administrator makes a token for
 * each teammate, so each token counts separately. With one, people sign in, so a token counts as its maker.
 */
export async function approverIdOf(db: Db, actor: Actor): Promise<string> {
  const { id } = ownerOf(actor);
  const maker = (await findToken(db, id))?.maker;
  return maker && (await readAccessRules(db)).issuer !== undefined ? approverIdOf(db, maker) : id;
}

/** Says which actor has lost its rights. That may be one further up in a chain of tokens. */
export class LostRightsError extends StackyardError {
  /** The message, for where no work is concerned. */
  readonly reason: string;

  constructor(actor: Actor, what: string) {
    super("forbidden", `${describeActor(actor)}, on whose behalf this runs, ${what}.`);
    this.reason = `${describeActor(actor)} ${what}.`;
  }
}

async function grantsOfListedToken(db: Db, actor: Actor): Promise<Grant[]> {
  const lists = await readTokenLists(db);
  // No API has published its tokens in this store yet.
  if (lists.length === 0) return actor.grants;
  const token = lists.flatMap((list) => list.tokens).find(({ name }) => name === actor.name);
  if (!token) throw new LostRightsError(actor, "has been removed");
  return tokenActor(token).grants;
}

async function grantsOfPerson(db: Db, actor: Actor): Promise<Grant[]> {
  const person = await findPerson(db, ownerOf(actor).id);
  if (!person) throw new LostRightsError(actor, "has been removed");
  const rules = await readAccessRules(db);
  // Groups count only for the provider that they came from, since another may use the same names.
  const grants = rules.issuer === person.issuer ? grantsOfGroups(rules.groups, person.group_names) : [];
  if (grants.length === 0) throw new LostRightsError(actor, "no longer has a role");
  return grants;
}

export function grantsOfGroups(rules: GroupRule[], groups: string[]): Grant[] {
  const memberOf = new Set(groups);
  return rules.filter(({ group }) => memberOf.has(group)).map(({ group, ...grant }) => grant);
}

async function grantsOfJob(db: Db, actor: Actor): Promise<Grant[]> {
  const rule = (await readAccessRules(db)).ci.find(({ name }) => name === ownerOf(actor).name);
  if (!rule) throw new LostRightsError(actor, "came by a rule that has been removed");
  const { name, ...grant } = rule;
  return [grant];
}

/** The sign-in and CI rules of the API that started last. */
async function readAccessRules(db: Db): Promise<AccessRules> {
  const [newest] = await readTokenLists(db);
  return newest?.rules ?? { groups: [], ci: [] };
}
