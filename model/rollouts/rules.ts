// The life of a rollout: what it does next by itself, and what a person can make it do.
import { traitsOf, type Operation } from "../deployments/operations.js";
import { statusAfter, type Status } from "../deployments/status.js";
import { StackyardError } from "../errors.js";
import type { StackPermission } from "../identity/access.js";
import { countOf } from "../text/count.js";
import type { MemberStatus, RolloutAction, RolloutPlan, RolloutStatus } from "./rollout.js";
import { holdAfterWave, type Watch } from "./soak.js";

export function isOver(status: RolloutStatus): boolean {
  return status === "succeeded" || status === "failed" || status === "cancelled";
}

/** Whether the rollout goes on without anybody's action. */
export function movesByItself(status: RolloutStatus): boolean {
  return status === "running" || status === "soaking";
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
  /** How many of those have the code `check_failed`, `check_inconclusive` and `unhealthy`. */
  byChecks: { failed: number; inconclusive: number; unhealthy: number };
  watch: Watch;
  isRollback: boolean;
}

interface WaveResults {
  anySucceeded: boolean;
  anyFailed: boolean;
}

export type RolloutMove<M> =
  | { kind: "wait" }
  | { kind: "start"; members: M[] }
  /** The open wave is over, and `moveBetweenWaves` says what follows. */
  | { kind: "endWave" }
  | { kind: "openWave" }
  | { kind: "soak"; until: number }
  | { kind: "stop"; status: "halted" | "paused" | "awaiting_approval" | "succeeded" | "failed"; reason: string | null };

const halt = (reason: string): RolloutMove<never> => ({ kind: "stop", status: "halted", reason });

export function nextRolloutMove<M extends Member>(state: RolloutState<M>, now: number): RolloutMove<M> {
  const { plan, running, next, due, failures, byChecks } = state;
  if (state.refusal && (next || failures > 0)) return halt(state.refusal);

  if (next && state.after && state.after.status !== "succeeded") {
    const { id, status } = state.after;
    const hasStopped = isOver(status) || status === "halted";
    return hasStopped ? halt(`${id} had to succeed first, and is ${status}`) : { kind: "wait" };
  }
  // One that undoes itself halts in its last wave too, so that the deployments which still wait do not start.
  const canStillStop = next !== undefined || (running.length > 0 && rollsItselfBack(plan));
  const reason = reasonToHalt(state);
  if (reason && canStillStop) return halt(reason);
  if (!reason && byChecks.inconclusive > 0 && !state.isRollback) {
    // A member that still runs may yet fail, and that would count for more.
    if (running.length > 0) return { kind: "wait" };
    return { kind: "stop", status: "paused", reason: `a check of wave ${state.openWave + 1} is inconclusive` };
  }
  if (!next) {
    if (running.length > 0) return { kind: "wait" };
    // After the last wave there is nothing to hold back, but the checks can still keep the rollout from succeeding.
    const hold = !reason && byChecks.unhealthy === 0 && state.watch.nextDueAt !== null && holdAfterWave(state, now);
    if (hold) return hold;
    if (failures > 0) return { kind: "stop", status: "failed", reason: `${countOf(failures, "stack")} failed` };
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

/** A check that the version declares halts a rollout at once. It never stops a rollback, which would leave the rest broken. */
function reasonToHalt({ plan, newFailures, byChecks, openWave, isRollback }: RolloutState<Member>): string | undefined {
  if (byChecks.failed > 0 && !isRollback) return `a check failed in wave ${openWave + 1}`;
  const others = newFailures - byChecks.failed - byChecks.inconclusive;
  if (others <= plan.maxFailures || plan.dryRun) return undefined;
  return `${countOf(others, "stack")} failed, and it tolerates ${plan.maxFailures || "none"}`;
}

/** Whether a member that has failed with this code keeps the stacks that come after it from being deployed. */
export function blocksDependents(code: string | undefined, isRollback: boolean): boolean {
  // After an inconclusive check the rollout pauses, and then deploys that member again before the others.
  return code !== "check_inconclusive" && !(isRollback && code === "check_failed");
}

/** Between two waves come the wave's results, the soak, a fresh pass of the checks, and the approval, in that order. */
export function moveBetweenWaves(state: RolloutState<Member>, results: WaveResults, now: number): RolloutMove<never> {
  const { plan, openWave } = state;
  if (state.byChecks.unhealthy > 0) return halt(`wave ${openWave + 1} did not pass its health gates`);
  if (results.anyFailed && !results.anySucceeded) return halt(`no stack of wave ${openWave + 1} succeeded`);

  const hold = holdAfterWave(state, now);
  if (hold) return hold;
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

/** Whether the rollout undoes itself after a failure, with nobody asking. */
export function rollsItselfBack({ onFailure, operation, dryRun }: RolloutPlan): boolean {
  return onFailure === "rollback" && traitsOf(operation).remembersRequest && !dryRun;
}

interface Outcome {
  /** The error codes of the failures that no `resume` has accepted. */
  codes: (string | null)[];
  /** Whether a stack of the wave in which it stopped has succeeded. */
  anySucceeded: boolean;
}

/**
 * Whether a rollout that has stopped has shown its change to be bad. A cancel, a rejection and a check that could not
 * tell are no evidence of that, and neither are the failures that `maxFailures` tolerates.
 */
export function hasProvedBad({ maxFailures }: RolloutPlan, { codes, anySucceeded }: Outcome): boolean {
  const faults = codes.filter((code) => code !== "check_inconclusive" && statusAfter(code ?? "") === "failed");
  if (faults.some((code) => code === "unhealthy" || code === "check_failed")) return true;
  return faults.length > (anySucceeded ? maxFailures : 0);
}
