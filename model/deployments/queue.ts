// The order of a stack's queue.
import type { Options } from "../stacks/spec.js";
import { traitsOf, type Operation } from "./operations.js";
import { originTraitsOf, type Origin } from "./origins.js";

/** A queue's order is by rank, and then by the order of acceptance. The numbers are stored. */
const ranks = { maintenance: 0, urgent: 1, ordinary: 2 } as const;

export function rankOf(operation: Operation, origin: Origin): number {
  if (traitsOf(operation).maintenance) return ranks.maintenance;
  return originTraitsOf(origin).urgent ? ranks.urgent : ranks.ordinary;
}

/** Whether a deployment can take the place of another that is queued, or give up its own. */
export function canSupersede(operation: Operation, origin: Origin, options: Options): boolean {
  const isPlain = !options.targets && !options.replace && !options.skipHooks;
  return traitsOf(operation).remembersRequest && originTraitsOf(origin).direct && isPlain;
}
