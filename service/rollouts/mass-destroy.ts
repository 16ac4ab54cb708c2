// Makes a destroy of many stacks need a confirmation, so that a mistake in a selector cannot destroy a fleet.
import { uniq } from "es-toolkit";
import { refusalAt, StackyardError } from "../../model/errors.js";
import { reachOf } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import { parseStackId } from "../../model/names.js";
import { parseSelector } from "../../model/stacks/selector.js";
import { countStacks, type StackFilter } from "../../store/stack-lists.js";
import type { Db } from "../../store/tables.js";

const FEWEST_FOR_MASS_DESTROY = 3;
const MOST_UNCONFIRMED_SHARE = 1 / 5;

/** `isNamed` says that the request lists the stacks by name, and `stated` is its `destroyCount`. */
export async function requireDestroyConfirmed(
  db: Db,
  actor: Actor,
  ids: string[],
  { isNamed, stated }: { isNamed: boolean; stated: number | undefined },
): Promise<void> {
  const taken = ids.length;
  if (stated !== undefined && stated !== taken) {
    const message = `This would destroy ${taken} stacks, but you confirmed ${stated}. Nothing was done.`;
    throw new StackyardError("confirmation_required", message);
  }
  if (isNamed || stated !== undefined || taken < FEWEST_FOR_MASS_DESTROY) return;
  const projects = uniq(ids.map((id) => parseStackId(id).project));
  const total = await countStacks(db, { reach: reachOf(actor, "deploy"), projects });
  if (taken <= total * MOST_UNCONFIRMED_SHARE) return;
  const message = `This would destroy ${taken} of the ${total} stacks in its projects, so nothing was done.`;
  throw new StackyardError("confirmation_required", `${message} To go ahead, name the stacks or confirm their number.`);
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
