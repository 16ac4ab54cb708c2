// Makes a destroy of many stacks need a confirmation, so that a mistake in a selector cannot destroy a fleet.
import { StackyardError } from "../errors.js";

const FEWEST_FOR_MASS_DESTROY = 3;
const MOST_UNCONFIRMED_SHARE = 1 / 5;

export interface MassDestroy {
  /** How many stacks it destroys, and how many there are in their projects. */
  taken: number;
  total: number;
  /** The request lists the stacks by name. */
  isNamed: boolean;
  /** The request's `destroyCount`. */
  stated: number | undefined;
}

export function requireConfirmed({ taken, total, isNamed, stated }: MassDestroy): void {
  if (stated !== undefined && stated !== taken) {
    throw new StackyardError(
      "confirmation_required",
      `This would destroy ${taken} stacks, but you confirmed ${stated}. Nothing was done.`,
    );
  }
  const isLarge = taken >= FEWEST_FOR_MASS_DESTROY && taken > total * MOST_UNCONFIRMED_SHARE;
  if (!isLarge || isNamed || stated !== undefined) return;
  const advice = "To go ahead, name the stacks or confirm their number.";
  throw new StackyardError(
    "confirmation_required",
    `This would destroy ${taken} of the ${total} stacks in its projects, so nothing was done. ${advice}`,
  );
}
