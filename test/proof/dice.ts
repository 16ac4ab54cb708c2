import fc from "fast-check";

const MOST_THROWS = 2000;

/** Choices that a seed fixes. */
export class Dice {
  private readonly throws: number[];
  private thrown = 0;

  constructor(seed: number) {
    this.throws = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: MOST_THROWS });
  }

  below(limit: number) {
    return this.throws[this.thrown++ % MOST_THROWS] % limit;
  }

  percent(chance: number) {
    return this.below(100) < chance;
  }

  /** Undefined if there are no items. */
  pick<T>(items: T[]): T {
    return items[this.below(items.length || 1)];
  }

  /** One of the items, with the given chance. */
  maybe<T>(chance: number, items: T[]): T | undefined {
    return this.percent(chance) ? this.pick(items) : undefined;
  }
}
