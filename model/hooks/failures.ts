// What a deployment says about a hook that has not succeeded.
import type { Failure } from "../deployments/deployment.js";
import { failure } from "../deployments/status.js";
import { describeEnd } from "../runs/command.js";
import type { RunRecord } from "../runs/run.js";
import type { Hook } from "./hook.js";
import type { Interruption } from "./rules.js";

const SEE_FOR_YOURSELF = "Check what it has done. Then deploy again to run it, or skip it.";

export function titleOfHook({ when, name }: Pick<Hook, "when" | "name">): string {
  return `${when} hook "${name}"`;
}

/** The end of a sentence about a hook whose run has failed or was lost. */
export function whatBecameOf(hook: Hook, { outcome, command }: RunRecord): string {
  if (outcome === "lost") return "was cut off";
  return command ? describeEnd(command, hook.timeoutSeconds) : "could not be run";
}

export function hookFailure(hook: Hook, record: RunRecord): Failure {
  const happened = `The ${titleOfHook(hook)} ${whatBecameOf(hook, record)}`;
  if (record.outcome === "lost") {
    const verdict = hook.repeatable ? " too often to be started again" : ", and is not repeatable";
    return failure("hook_interrupted", `${happened}${verdict}. ${SEE_FOR_YOURSELF}`);
  }
  const details = record.command?.lastLines ?? record.error?.message;
  return failure("hook_failed", details ? `${happened}:\n${details}` : `${happened}.`);
}

export function notAskedAgain(hook: Hook, { deploymentId }: Interruption): string {
  const cause = `The ${titleOfHook(hook)} was cut off in ${deploymentId}, and nobody has asked for it since`;
  return `${cause}, so nothing was changed. ${SEE_FOR_YOURSELF}`;
}
