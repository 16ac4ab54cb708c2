// A provider with the credentials of another account finds none of a stack's resources. A refresh would forget them
// all, and the update after it would make them again. That is far more common than a real loss of everything.
import { groupBy } from "es-toolkit";
import type { Failure } from "../deployments/deployment.js";
import { failure } from "../deployments/status.js";
import { parseUrn } from "../names.js";

/** A resource in a cloud that a refresh has asked its provider for. */
export interface Refreshed {
  urn: string;
  provider: string;
  protect: boolean;
  gone: boolean;
}

/** With fewer resources than this, losing all of them is an ordinary accident. */
export const FEWEST_FOR_TOTAL_LOSS = 3;

/** Why a deployment must not go on from what its refresh has found. Undefined if it may. */
export function suspectedLoss(stackId: string, resources: Refreshed[]): Failure | undefined {
  const found = describeLoss(resources);
  if (!found) return undefined;
  return failure(
    "resources_gone",
    `The refresh no longer finds ${found}, so nothing was changed. Check that the stack's profiles and config lead ` +
      `to the right account and region. If the loss is real, refresh ${stackId} to accept it.`,
  );
}

function describeLoss(resources: Refreshed[]): string | undefined {
  const protectedOne = resources.find(({ protect, gone }) => protect && gone);
  if (protectedOne) {
    const { type, name } = parseUrn(protectedOne.urn);
    return `the protected resource ${type} "${name}"`;
  }
  const isAllGone = (some: Refreshed[]): boolean =>
    some.length >= FEWEST_FOR_TOTAL_LOSS && some.every(({ gone }) => gone);
  if (isAllGone(resources)) return `any of the stack's ${resources.length} resources`;
  // Each provider is judged by itself, since a resource such as a random password is found with any credentials.
  const lost = Object.values(groupBy(resources, ({ provider }) => provider)).find(isAllGone);
  return (
    lost && `any of the ${lost.length} resources of the provider ${parseUrn(lost[0]?.urn ?? "").type.split(":")[0]}`
  );
}
