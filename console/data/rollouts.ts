import type { UseQueryResult } from "@tanstack/react-query";
import type {
  ChangeGroup,
  Page,
  RetryRequest,
  Rollout,
  RolloutAction,
  RolloutMap,
  RolloutMember,
  RolloutProposal,
  RolloutRequest,
  RolloutRollback,
  ShipRequest,
  Steering,
  ViolationGroup,
} from "stackyard/client";
import { nameOf } from "./address.js";
import { useChange, type Change, type Keyed } from "./change.js";
import { client, FAST_MS, SLOW_MS, useLive } from "./live.js";

export type StartRequest = RolloutRequest | ShipRequest;

export function useRollout(id: string): UseQueryResult<Rollout> {
  const isAtRest = (found?: Rollout): boolean =>
    Boolean(found?.finishedAt) && found?.counts.running === 0 && !found.rollbackDue;
  return useLive(["rollout", id], () => client.rollout(id), {
    every: (found) => (isAtRest(found) ? SLOW_MS : 2 * FAST_MS),
  });
}

export function useRollouts(filter: Parameters<typeof client.rollouts>[0]): UseQueryResult<Page<Rollout>> {
  return useLive(["rollouts", filter], () => client.rollouts(filter), { keepsLast: true });
}

/** The counts in the key read it again as soon as a stack has moved on. */
export function useRolloutStacks(
  { id, counts }: Rollout,
  filter: Parameters<typeof client.rolloutStacks>[1],
): UseQueryResult<Page<RolloutMember>> {
  const read = (): Promise<Page<RolloutMember>> => client.rolloutStacks(id, filter);
  return useLive(["rollout", id, "stacks", filter, counts], read, { keepsLast: true, every: SLOW_MS });
}

export function useRolloutMap({ id, waves }: Rollout): UseQueryResult<RolloutMap> {
  return useLive(["rollout", id, "map", waves], () => client.rolloutMap(id), { every: false, keepsLast: true });
}

/** The IDs of its stacks, in the order of its map. */
export function useRolloutStackIds(id: string): UseQueryResult<string[]> {
  const read = async (): Promise<string[]> => (await client.rolloutMap(id, { names: true })).stacks ?? [];
  return useLive(["constant", "stacks of rollout", id], read, { every: false });
}

/** The ID of the rollout's newest deployment on a stack, if it has made one lately. */
export async function findDeploymentOf(rolloutId: string, stack: string): Promise<string | undefined> {
  return (await client.deployments(nameOf(stack))).items.find((found) => found.rolloutId === rolloutId)?.id;
}

/** For a read that goes through all its stacks. It is polled slowly, and the status in the key reads it at the end. */
function useSummary<T>({ id, status, finishedAt }: Rollout, part: string, read: () => Promise<T>): UseQueryResult<T> {
  return useLive(["rollout", id, part, status, finishedAt], read, { every: !finishedAt && SLOW_MS, keepsLast: true });
}

export function useChangeGroups(rollout: Rollout): UseQueryResult<Page<ChangeGroup>> {
  return useSummary(rollout, "changes", () => client.rolloutChanges(rollout.id));
}

export function useRolloutViolations(rollout: Rollout): UseQueryResult<Page<ViolationGroup>> {
  return useSummary(rollout, "violations", () => client.rolloutViolations(rollout.id));
}

/** A proposal is asked for at a press, and never polled, so that what a person reads stays what they confirm. */
export function useProposeRollout(): Change<StartRequest, RolloutProposal> {
  return useChange((request) => client.proposeRollout(request), []);
}

export function useProposeRollback(id: string): Change<void, RolloutRollback> {
  return useChange(() => client.proposeRolloutRollback(id), []);
}

export function useStartRollout(): Change<Keyed<StartRequest | RetryRequest>, Rollout> {
  return useChange(({ request, ...once }) => client.startRollout(request, once), [["rollouts"], ["failures"]]);
}

export function useSteerRollout(id: string): Change<{ action: RolloutAction } & Steering, Rollout> {
  return useChange(({ action, ...shown }) => client.steerRollout(id, action, shown), [["rollout", id], ["rollouts"]]);
}

/** Lets it pass windows and freezes, for the reason given. */
export function useOverrideRollout(id: string): Change<string> {
  return useChange((reason) => client.overrideRollout(id, reason), [["rollout", id], ["rollouts"]]);
}
