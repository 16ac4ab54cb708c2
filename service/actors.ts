// On whose behalf stored work acts.

import { systemActor, type Actor } from "../model/actor.js";
import type { Grant } from "../model/grants.js";
import type { Options } from "../model/spec.js";
import { fromJson, type DeploymentRow, type RolloutRow } from "../store/tables.js";

/** Up to store format 4, an actor had one grant, whose fields were its own. Format 1 kept no kind either. */
type FlatActor = Grant & { kind?: Actor["kind"]; name: string };

export function fromFlatActor({ kind = "token", name, ...grant }: FlatActor): Actor {
  return { kind, name, grants: [grant] };
}

export function readActor(stored: string): Actor {
  const actor = fromJson<Actor | FlatActor>(stored);
  return "grants" in actor ? actor : fromFlatActor(actor);
}

export function writeActor({ address, sessionId, traceparent, ...actor }: Actor): string {
  return JSON.stringify(actor);
}

export function actorOfDeployment(row: DeploymentRow): Actor {
  if (row.actor !== null) return readActor(row.actor);
  // Store format 1 kept only the requester's name and profiles.
  const byToken = row.source === "api" || row.source === "rollout";
  if (!byToken) return systemActor(row.requested_by);
  const { allowedProfiles } = fromJson<Options>(row.options);
  return fromFlatActor({ name: row.requested_by, scopes: ["deploy"], profiles: allowedProfiles });
}

export function actorOfRollout(row: RolloutRow): Actor {
  return readActor(row.actor ?? row.caller);
}

/** The actor who made a stack's setting. Store format 1 kept none, so the named part of the system stands in. */
export function actorOfSetting(stored: string | null, systemName: string): Actor {
  return stored === null ? systemActor(systemName) : readActor(stored);
}
