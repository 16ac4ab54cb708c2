import { chunk } from "es-toolkit";
import { authorize, type Actor, type Permission } from "../../model/access.js";
import { StackyardError } from "../../model/errors.js";
import type { Spec } from "../../model/spec.js";
import { ROWS_PER_STATEMENT } from "../../store/queries.js";
import { readSpecs } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import { fromJson, type Db, type RolloutRow } from "../../store/tables.js";
import { actorOfRollout, currentRightsOf } from "../actors.js";
import { orRefusal } from "../refusal.js";

export function projectsOf(rollout: RolloutRow): string[] {
  return fromJson<string[]>(rollout.projects);
}

/** Throws, naming a stack, unless the actor has the permission for the project and the profiles of each stack. */
export async function authorizeStacks(
  { db, keys }: Store,
  actor: Actor,
  permission: Permission,
  ids: string[],
): Promise<void> {
  for (const some of chunk(ids, ROWS_PER_STATEMENT)) {
    for (const { id, project, spec } of await readSpecs(db, some)) {
      try {
        authorize(actor, permission, { projects: [project], profiles: keys.open<Spec>(spec, id)?.profiles });
      } catch (error) {
        throw error instanceof StackyardError ? aboutStack(id, error) : error;
      }
    }
  }
}

/** Puts a stack's ID in front of a refusal's message. */
export function aboutStack(id: string, error: StackyardError): StackyardError {
  return new StackyardError(error.code, `${id}: ${error.message}`, { issues: error.issues });
}

/** Why the actor on whose behalf a rollout deploys may no longer do so. Undefined while it may. */
export async function refusalOf(db: Db, rollout: RolloutRow): Promise<string | undefined> {
  const refusal = await orRefusal(requireStillAllowed(db, rollout));
  return refusal ? `${refusal.message} A token with the rights can resume the rollout.` : undefined;
}

async function requireStillAllowed(db: Db, rollout: RolloutRow): Promise<void> {
  const actor = await currentRightsOf(db, actorOfRollout(rollout));
  authorize(actor, "deploy", { projects: projectsOf(rollout) });
}
