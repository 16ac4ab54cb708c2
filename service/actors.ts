// On whose behalf stored work acts, and what rights that actor has by now.
import { systemActor, type Actor } from "../model/access.js";
import { StackyardError } from "../model/errors.js";
import type { Options } from "../model/spec.js";
import { fromJson, type Db, type DeploymentRow, type RolloutRow } from "../store/tables.js";
import { readTokenLists } from "../store/token-lists.js";

export function actorOfDeployment(row: DeploymentRow): Actor {
  if (row.actor !== null) return fromJson<Actor>(row.actor);
  // Store format 1 kept only the requester's name and profiles.
  const byToken = row.source === "api" || row.source === "rollout";
  if (!byToken) return systemActor(row.requested_by);
  const { allowedProfiles } = fromJson<Options>(row.options);
  return { kind: "token", name: row.requested_by, scopes: ["deploy"], profiles: allowedProfiles };
}

export function actorOfRollout(row: RolloutRow): Actor {
  // Store format 1 kept no kind, and only a token can start a rollout.
  return { kind: "token", ...fromJson<Omit<Actor, "kind">>(row.actor ?? row.caller) };
}

/** The actor who made a stack's setting. Store format 1 kept none, so the named part of the system stands in. */
export function actorOfSetting(stored: string | null, systemName: string): Actor {
  return fromJson<Actor>(stored) ?? systemActor(systemName);
}

/** The actor with the rights that it has now. It throws `forbidden` for a token that has been removed. */
export async function currentRightsOf(db: Db, actor: Actor): Promise<Actor> {
  if (actor.kind === "system") return actor;
  const lists = await readTokenLists(db);
  // During an upgrade from store format 1, the workers can be ahead of every API.
  if (lists.length === 0) return actor;
  const tokens = lists.flatMap((list) => fromJson<Actor[]>(list.tokens));
  const token = tokens.find(({ name }) => name === actor.name);
  if (token) return token;
  throw new StackyardError("forbidden", `The token "${actor.name}", on whose behalf this runs, has been removed.`);
}
