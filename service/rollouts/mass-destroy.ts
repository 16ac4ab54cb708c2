// Safety checks for a rollout that destroys many stacks.
import { uniq } from "es-toolkit";
import { reachOf } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import { parseStackId } from "../../model/names.js";
import { requireConfirmed, type MassDestroy } from "../../model/rollouts/mass-destroy.js";
import { parseSelector } from "../../model/stacks/selector.js";
import { countStacks, type StackFilter } from "../../store/stack-lists.js";
import type { Db } from "../../store/tables.js";
import { refusalAt } from "./field-errors.js";

export async function requireDestroyConfirmed(
  db: Db,
  actor: Actor,
  ids: string[],
  confirmation: Pick<MassDestroy, "isNamed" | "stated">,
): Promise<void> {
  const projects = uniq(ids.map((id) => parseStackId(id).project));
  const total = await countStacks(db, { reach: reachOf(actor, "deploy"), projects });
  requireConfirmed({ taken: ids.length, total, ...confirmation });
}

/** Throws if the selector negates a label that no stack has. It is probably misspelt, and would match every stack. */
export async function requireKnownNegations(
  db: Db,
  filter: Pick<StackFilter, "reach" | "projects">,
  selector: string | undefined,
): Promise<void> {
  for (const { key, value, negated } of parseSelector(selector)) {
    const label = value === undefined ? key : `${key}=${value}`;
    if (!negated || (await countStacks(db, { ...filter, selector: label })) > 0) continue;
    throw refusalAt("selector", `No stack has the label ${label}, so negating it spares none. Is it misspelt?`);
  }
}
