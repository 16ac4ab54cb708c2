// The life of a rollout: what it does next by itself, and what a person can make it do.
import { traitsOf, type Operation } from "../deployments/operations.js";
import type { Status } from "../deployments/status.js";
import { StackyardError } from "../errors.js";
import type { StackPermission } from "../identity/access.js";
import { rollsItselfBack } from "./on-failure.js";
import type { MemberStatus, RolloutAction, RolloutPlan, RolloutStatus } from "./rollout.js";

export function isOver(status: RolloutStatus): boolean {
  return status === "succeeded" || status === "failed" || status === "cancelled";
}

interface ActionRule {
  permission: StackPermission;
  /** The statuses in which the rollout takes the action. */
  from: RolloutStatus[];
}

const actions: Record<RolloutAction, ActionRule> = {
  pause: { permission: "manage", from: ["running", "soaking", "awaiting_approval"] },
  resume: { permission: "deploy", from: ["paused", "halted"] },
  approve: { permission: "approve", from: ["awaiting_approval"] },
  cancel: { permission: "manage", from: ["running", "soaking", "awaiting_approval", "paused", "halted"] },
  retry: { permission: "deploy", from: ["paused", "halted", "failed"] },
  rollback: {
    permission: "deploy",
    from: ["soaking", "awaiting_approval", "paused", "halted", "succeeded", "failed", "cancelled"],
  },
};

export function permissionFor(action: RolloutAction): StackPermission {
  return actions[action].permission;
}

/** The actions that a rollout takes in this status. */
export function actionsFor(status: RolloutStatus): RolloutAction[] {
  return (Object.keys(actions) as RolloutAction[]).filter((action) => actions[action].from.includes(status));
}

export function requireActionFits(action: RolloutAction, status: RolloutStatus): void {
  const { from } = actions[action];
  if (from.includes(status)) return;
  throw new StackyardError(
    "wrong_status",
    `The rollout is ${status}, and ${action} needs it to be ${from.join(" or ")}.`,
  );
}

/** The status of a member whose deployment has ended. A cancel or a rejection counts as a failure. */
export function memberStatusAfter(status: Status): MemberStatus {
  return status === "succeeded" || status === "skipped" ? status : "failed";
}

interface Member {
  wave: number;
  /** The length of the longest chain of stacks that must go before it. */
  depth: number;
}

/** A rollout that is running or soaking. Waves count from 0. */
export interface RolloutState<M extends Member> {
  plan: RolloutPlan;
  /** The last wave that may start. */
  openWave: number;
  approvedWave: number;
  soakUntil: number | null;
  /** Why the rollout's actor may no longer deploy, if that is so. */
  refusal: string | undefined;
  /** The rollout that must succeed before this one starts. */
  after?: { id: string; status: RolloutStatus };
  running: M[];
  /** The first of the members that have not started. */
  next: M | undefined;
  /** The first `maxParallel` pending members that wait for no window or freeze, in order. */
  due: M[];
  failures: number;
  /** The failures that no `resume` has accepted. */
  newFailures: number;
}

interface WaveResults {
  anySucceeded: boolean;
  anyFailed: boolean;
  anyUnhealthy: boolean;
}

export type RolloutMove<M> =
  | { kind: "wait" }
  | { kind: "start"; members: M[] }
  /** The open wave is over, and `moveBetweenWaves` says what follows. */
  | { kind: "endWave" }
  | { kind: "openWave" }
  | { kind: "soak"; until: number }
  | { kind: "stop"; status: "halted" | "awaiting_approval" | "succeeded" | "failed"; reason: string | null };

const halt = (reason: string): RolloutMove<never> => ({ kind: "stop", status: "halted", reason });

export function nextRolloutMove<M extends Member>(state: RolloutState<M>): RolloutMove<M> {
  const { plan, running, next, due, failures, newFailures } = state;
  if (state.refusal && (next || failures > 0)) return halt(state.refusal);

  if (next && state.after && state.after.status !== "succeeded") {
    const { id, status } = state.after;
    const hasStopped = isOver(status) || status === "halted";
    return hasStopped ? halt(`${id} had to succeed first, and is ${status}`) : { kind: "wait" };
  }
  // One that undoes itself halts in its last wave too, so that the deployments which still wait do not start.
  const canStillStop = next !== undefined || (running.length > 0 && rollsItselfBack(plan));
  if (canStillStop && newFailures > plan.maxFailures && !plan.dryRun) {
    return halt(`${newFailures} failed, and maxFailures is ${plan.maxFailures}`);
  }
  if (!next) {
    if (running.length > 0) return { kind: "wait" };
    if (failures > 0) return { kind: "stop", status: "failed", reason: `${failures} failed` };
    return { kind: "stop", status: "succeeded", reason: null };
  }
  if (next.wave > state.openWave) return running.length > 0 ? { kind: "wait" } : { kind: "endWave" };
  if (running.some((member) => member.wave < next.wave)) return { kind: "wait" };

  // Members are in order of depth, so all that a stack depends on is over before it starts.
  const depth = Math.min(next.depth, ...running.map((member) => member.depth));
  const ready = due.filter((member) => member.wave === next.wave && member.depth <= depth);
  const freePlaces = Math.max(0, plan.maxParallel - running.length);
  return { kind: "start", members: ready.slice(0, freePlaces) };
}

/** Between two waves come the health gates, the soak and the approval, in that order. */
export function moveBetweenWaves(state: RolloutState<Member>, results: WaveResults, now: number): RolloutMove<never> {
  const { plan, openWave } = state;
  if (results.anyUnhealthy) return halt(`wave ${openWave + 1} did not pass its health gates`);
  if (results.anyFailed && !results.anySucceeded) return halt(`no stack of wave ${openWave + 1} succeeded`);

  if (plan.soakSeconds > 0) {
    const until = state.soakUntil ?? Math.ceil(now + plan.soakSeconds * 1000);
    if (until > now) return { kind: "soak", until };
  }
  if (plan.approveWaves && state.approvedWave <= openWave) {
    return { kind: "stop", status: "awaiting_approval", reason: null };
  }
  return { kind: "openWave" };
}

export function permissionToRollOut({ dryRun }: Pick<RolloutPlan, "dryRun">): "preview" | "deploy" {
  return dryRun ? "preview" : "deploy";
}

/** What each of the rollout's stacks runs. */
export function operationOf({ operation, dryRun }: RolloutPlan): Operation {
  if (!dryRun) return operation;
  return traitsOf(operation).destroysStack ? "preview-destroy" : "preview";
}
