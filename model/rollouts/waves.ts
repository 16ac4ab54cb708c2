// A rollout's waves: how they are written, and how they divide its stacks.
import { z } from "zod";
import { selectorSchema } from "../deployments/request.js";

export const waveSchema = z.union(
  [
    z.number().int().positive(),
    z.string().regex(/^(100|[1-9]\d?)%$/, "must be a number of stacks, a percentage from 1% to 100%, or a label"),
    z.strictObject({ selector: selectorSchema }),
  ],
  { error: 'a wave is a number of stacks, a percentage or a selector, such as 1, "10%" or canary=true' },
);
export type Wave = z.infer<typeof waveSchema>;

export interface Candidate {
  id: string;
  /** The rollout may well change nothing on it, so it cannot serve as a canary. */
  isUnchanged?: boolean;
}

/**
 * Divides stacks, or tenants, into waves. `picked` gives the index of the wave whose selector has chosen one, and no
 * other wave takes it. A number or a percentage says how many are done after that wave. Empty waves are dropped, and a
 * last one takes the rest.
 */
export function divideIntoWaves<One extends Candidate>(
  inOrder: One[],
  waves: Wave[],
  picked: ReadonlyMap<string, number> = new Map(),
): One[][] {
  const others = inOrder.filter(({ id }) => !picked.has(id));
  const changedAt = others.flatMap(({ isUnchanged }, position) => (isUnchanged ? [] : [position]));
  const divided: One[][] = [];
  let pickedSoFar = 0;
  let othersSoFar = 0;
  for (const [index, wave] of [...waves, inOrder.length].entries()) {
    if (typeof wave === "object") {
      const chosen = inOrder.filter(({ id }) => picked.get(id) === index);
      pickedSoFar += chosen.length;
      divided.push(chosen);
      continue;
    }
    const done = typeof wave === "number" ? wave : Math.ceil((inOrder.length * parseInt(wave, 10)) / 100);
    const wanted = done - pickedSoFar;
    if (wanted <= 0) continue;
    // A stack that does not change tests nothing, so it does not count toward a wave's size.
    const lastChanged = changedAt[Math.min(wanted, changedAt.length) - 1] ?? 0;
    const end = Math.max(othersSoFar, wanted, lastChanged + 1);
    divided.push(others.slice(othersSoFar, end));
    othersSoFar = end;
  }
  return divided.filter((wave) => wave.length > 0);
}
