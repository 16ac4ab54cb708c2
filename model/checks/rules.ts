// When a check is measured, and when its measurements add up to a verdict.
import { minBy } from "es-toolkit";
import type { Failure } from "../deployments/deployment.js";
import { failure } from "../deployments/status.js";
import type { CommandEnd } from "../runs/command.js";
import { KUBERNETES_CHECK, kindOf, type Check } from "./check.js";
import type { CheckState, Outcome, Reading } from "./measurement.js";

/** The health gate, as a check. It has its own patience, so one failure is enough. */
export const kubernetesCheck: Check = {
  name: KUBERNETES_CHECK,
  intervalSeconds: 60,
  initialDelaySeconds: 0,
  maxFailures: 0,
};

export function pendingState(check: Check): CheckState {
  const neverMeasured = { value: null, message: null, measuredAt: null, passedAt: null, dueAt: null };
  return { name: check.name, kind: kindOf(check), status: "pending", failures: 0, inconclusives: 0, ...neverMeasured };
}

/** A shell exits with these if it cannot start a program. */
const NOT_STARTED = [126, 127];

/** A command that never started, or that something else has killed, has given no verdict. One that hangs has. */
export function outcomeOfCommand({ exitCode, timedOut }: CommandEnd): Outcome {
  if (timedOut) return "failed";
  if (exitCode === null || NOT_STARTED.includes(exitCode)) return "inconclusive";
  return exitCode === 0 ? "passed" : "failed";
}

export interface TimedReading extends Reading {
  startedAt: number;
  finishedAt: number;
}

/** Failures and inconclusive results are counted apart, so that an outage of Prometheus never adds up to a failure. */
export function stateAfter(before: CheckState, check: Check, reading: TimedReading): CheckState {
  const { outcome, value = null, message, startedAt, finishedAt } = reading;
  const toTime = (ms: number): string => new Date(ms).toISOString();
  const dueAt = toTime(finishedAt + check.intervalSeconds * 1000);
  const state = { ...before, value, message, measuredAt: toTime(finishedAt), dueAt };
  if (outcome === "passed") {
    return { ...state, status: "passed", failures: 0, inconclusives: 0, passedAt: toTime(startedAt) };
  }
  const counter = outcome === "failed" ? "failures" : "inconclusives";
  const count = before[counter] + 1;
  return { ...state, [counter]: count, status: count > check.maxFailures ? outcome : "retrying" };
}

/** The error of a deployment or a member on which this check has not passed. */
export function failureOf({ name, kind, status, message }: CheckState): Failure {
  const reason = message ?? "It has not run.";
  if (status !== "failed") return failure("check_inconclusive", `The check "${name}" is inconclusive. ${reason}`);
  if (kind === "kubernetes") return failure("unhealthy", reason);
  return failure("check_failed", `The check "${name}" failed. ${reason}`);
}

type MoveAfterUp =
  { kind: "measure"; check: Check } | { kind: "wait"; until: number } | { kind: "end"; error: Failure | null };

/**
 * After an `up`, each check must pass once. The Kubernetes check goes first, and the others' initial delays count from
 * its end. An inconclusive check does not stop the others, since one of them may still show that the change is bad.
 */
export function nextMoveAfterUp(
  checks: Check[],
  states: CheckState[],
  { startedAt, deadline, now }: { startedAt: number; deadline: number; now: number },
): MoveAfterUp {
  const failed = states.find(({ status }) => status === "failed");
  if (failed) return { kind: "end", error: failureOf(failed) };
  const gate = states.find(({ kind }) => kind === "kubernetes");
  const readyAt = gate?.measuredAt ? Date.parse(gate.measuredAt) : startedAt;
  const toCome = checks.flatMap((check) => {
    const state = states.find(({ name }) => name === check.name);
    if (state?.status === "retrying") return [{ check, dueAt: Date.parse(state.dueAt ?? "") }];
    return state?.status === "pending" ? [{ check, dueAt: readyAt + check.initialDelaySeconds * 1000 }] : [];
  });
  // Of two that are due together, the first in the list goes first.
  const next = minBy(toCome, ({ dueAt }) => dueAt);
  if (next && next.dueAt <= now) return { kind: "measure", check: next.check };
  if (next && next.dueAt <= deadline) return { kind: "wait", until: next.dueAt };

  const open = states.find(({ status }) => status !== "passed");
  if (!open) return { kind: "end", error: null };
  const outOfTime = { ...open, message: `The deployment's time limit comes first. ${open.message ?? ""}`.trim() };
  return { kind: "end", error: failureOf(open.status === "inconclusive" ? open : outOfTime) };
}

/** When a rollout measures the check again. It needs a pass that began at `since` or later, if that is given. */
export function dueTimeOf({ status, passedAt, dueAt }: CheckState, since: number | null): number {
  // One that has no verdict to go on from is due at once.
  if (dueAt === null || status === "failed" || status === "inconclusive") return 0;
  const needsFreshPass = status === "passed" && since !== null && Date.parse(passedAt ?? "") < since;
  return needsFreshPass ? Math.min(Date.parse(dueAt), since) : Date.parse(dueAt);
}
