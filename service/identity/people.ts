// People's sessions, and the list of those who have signed in.
import { uniq } from "es-toolkit";
import type { Page, Paging } from "../../model/deployments/deployment.js";
import { StackyardError } from "../../model/errors.js";
import { authorize, refuseFor } from "../../model/identity/access.js";
import { ownerOf, type Actor } from "../../model/identity/actor.js";
import type { NewToken, Person, Removal, RemovedPerson, Token, Work } from "../../model/identity/identity.js";
import type { SignIn } from "../../model/identity/settings.js";
import type { PersonRow } from "../../store/identity-tables.js";
import { findPerson, listPeople, markRemoved, upsertPerson } from "../../store/people.js";
import { toTime, type Db } from "../../store/tables.js";
import { revokeTokensOf, updateToken } from "../../store/tokens.js";
import { audit } from "../audit/record.js";
import { newId } from "../ids.js";
import type { Service } from "../service.js";
import { transact } from "../transaction.js";
import { credentialOf, holderOf, issueToken, KnownCallerError, toToken } from "./credentials.js";
import type { Profile } from "./provider.js";
import { grantsOfGroups } from "./rights.js";
import { heirOf } from "./tokens.js";
import { endWorkOf, findWorkOf } from "./work.js";

const HOUR_MS = 3_600_000;
const TOKEN_SESSION_HOURS = 12;
const GROUPS_IN_REFUSAL = 20;

/** For somebody whom the provider has vouched for. A person who matches no rule gets no session. */
export async function startSession(
  service: Service,
  signIn: SignIn,
  profile: Profile,
  address: string,
): Promise<NewToken> {
  const { subject, name, groups } = profile;
  const grants = grantsOfGroups(signIn.rules, groups);
  const session = await transact(service, async ({ db }) => {
    const given = { id: newId("per"), issuer: signIn.issuer, subject, name, group_names: groups };
    // Even a refused sign-in updates the groups, so that somebody who has left them loses their rights everywhere.
    const person = await upsertPerson(db, { ...given, signed_in_at: Date.now() });
    if (grants.length === 0) return undefined;

    const { row, shown } = await issueToken(db, {
      kind: "session",
      name,
      owner: { id: person.id, name },
      grant: { scopes: uniq(grants.flatMap((grant) => grant.scopes)) },
      expiresAt: Date.now() + signIn.sessionHours * HOUR_MS,
    });
    const matched = uniq(signIn.rules.map((rule) => rule.group)).filter((group) => groups.includes(group));
    const details = { issuer: signIn.issuer, subject, groups: matched };
    await audit(db, { ...holderOf(row), address }, { action: "session.start", target: person.id, details });
    return shown;
  });
  if (session) return session;

  throw new KnownCallerError("forbidden", { kind: "person", name, grants: [] }, whyNoRole(signIn, profile));
}

function whyNoRole({ groupsClaim }: SignIn, { name, groups, notes }: Profile): string {
  const sentences = [`No rule gives ${name} a role.`];
  // Where a note says why the groups are unknown, it would be wrong to say that there are none.
  if (groups.length > 0 || notes.length === 0) {
    const more = groups.length > GROUPS_IN_REFUSAL ? ` and ${groups.length - GROUPS_IN_REFUSAL} more` : "";
    const found = groups.slice(0, GROUPS_IN_REFUSAL).join(", ") || "none";
    sentences.push(`Their groups, from the claim "${groupsClaim.join('" and "')}", are: ${found}${more}.`);
  }
  return [...sentences, ...notes].join(" ");
}

/**
 * Trades a token for a session, so that a browser need not keep the token in a script or a cookie. The session acts as
 * that token, with its name and its rights.
 */
export function startTokenSession(
  service: Service,
  actor: Actor,
  listedHash: string | undefined,
  hours: number = TOKEN_SESSION_HOURS,
): Promise<NewToken> {
  if (actor.kind !== "token") refuseFor(actor, "has no token that a session could stand for");
  return transact(service, async ({ db }) => {
    const sent = await credentialOf(db, actor);
    const { row, shown } = await issueToken(db, {
      kind: "session",
      name: actor.name,
      owner: ownerOf(actor),
      maker: actor,
      listedHash,
      grant: { scopes: uniq(actor.grants.flatMap((grant) => grant.scopes)) },
      expiresAt: Math.min(Date.now() + hours * HOUR_MS, sent?.expires_at ?? Infinity),
    });
    await audit(db, actor, { action: "session.start", target: row.id });
    return shown;
  });
}

/** Signing out. Unlike revoking, it leaves the tokens that were made and the work that was started. */
export function endSession(service: Service, actor: Actor): Promise<Token> {
  return transact(service, async ({ db }) => {
    const row = await credentialOf(db, actor);
    if (!row || row.kind === "token")
      throw new StackyardError(
        "invalid_request",
        "You are using a token, so there is no session to end. Revoke the token instead.",
      );
    await updateToken(db, row, { expires_at: Date.now() });
    await audit(db, actor, { action: "session.end", target: row.owner_id });
    return toToken(db, row);
  });
}

export async function findPeople({ store }: Service, actor: Actor, paging: Paging): Promise<Page<Person>> {
  authorize(actor, "administer");
  const { items, next } = await listPeople(store.db, paging);
  return { items: items.map(toPerson), next };
}

/** For somebody who has left. Their sessions, their tokens and the work that is not handed over all stop. */
export function removePerson(
  service: Service,
  actor: Actor,
  id: string,
  removal: Removal = {},
): Promise<RemovedPerson> {
  authorize(actor, "administer");
  return transact(service, async (tx) => {
    const row = await getPerson(tx.db, id);
    const work = await endWorkOf(tx, actor, id, await heirOf(tx.db, actor, removal));
    await markRemoved(tx.db, id, Date.now());
    await revokeTokensOf(tx.db, id, Date.now());
    await audit(tx.db, actor, {
      action: "person.remove",
      target: id,
      details: { name: row.name, subject: row.subject },
    });
    return { ...toPerson(row), ...work };
  });
}

/** What removing them would stop. */
export async function readPersonWork({ store: { db } }: Service, actor: Actor, id: string): Promise<Page<Work>> {
  authorize(actor, "administer");
  await getPerson(db, id);
  return { items: await findWorkOf(db, id), next: null };
}

async function getPerson(db: Db, id: string): Promise<PersonRow> {
  const row = await findPerson(db, id);
  if (row) return row;
  throw new StackyardError("not_found", `There is no person ${id}.`);
}

function toPerson({ id, name, issuer, subject, group_names, signed_in_at }: PersonRow): Person {
  return { id, name, issuer, subject, groups: group_names, signedInAt: toTime(signed_in_at) };
}
