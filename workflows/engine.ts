import { ActivityFailure, ApplicationFailure, sleep, workflowInfo } from "@temporalio/workflow";
import type { LongActivities } from "../activities/index.js";
import { limits } from "../model/limits.js";
import { engineQueue } from "../model/names.js";
import type { EngineStep, Plan, Repair, StepCall, StepResult } from "../model/plan.js";
import { activities, fault, faultOf } from "./activities.js";
import type { Control } from "./control.js";

/** Starts the deployment's steps over: after a lost engine, or after an approval. */
export class StartOver extends Error {}

/** Runs a deployment's engine steps, and deals with all that can go wrong with one short of a plain failure. */
export class Engine {
  readonly activities: LongActivities;
  private readonly attempts: Map<EngineStep, number> = new Map();
  private resumes: number = 0;
  private runProgram: boolean = false;

  constructor(
    private readonly plan: Plan,
    private readonly control: Control,
  ) {
    this.activities = activities(plan.heartbeatTimeoutMs);
  }

  async run(step: EngineStep): Promise<{ kubernetes?: boolean }> {
    const lockDeadline = (): number => Date.now() + this.plan.lockWaitMs;
    let [retries, deadline]: [number, number?] = [0];
    for (;;) {
      const result = await this.call(step);
      if (result.status === "succeeded") return result;
      if (result.status === "stopped") throw fault("cancelled", "Cancelled on request.");
      if (result.status === "lost" || result.status === "stale") return this.resume(result.status);

      if (result.status !== "failed" || result.error.code === "locked") {
        if (result.status === "failed" && deadline !== undefined) {
          if (Date.now() > deadline) throw faultOf(result.error);
          await this.control.sleep(this.plan.retryMs);
        }
        await this.recover((deadline ??= lockDeadline()));
      } else if (result.runProgram) {
        this.runProgram = true;
      } else if (result.passing && step !== "up" && step !== "destroy" && retries < limits.retries) {
        await this.control.sleep(this.plan.retryMs * 2 ** retries++);
      } else {
        throw faultOf(result.error);
      }
    }
  }

  /** `cancel`, then `cleanup`. Under a lock that is not ours, the state is not ours to touch either. */
  async repair(): Promise<Repair> {
    const released = await this.activities.cancel(this.plan.id);
    return released.lockedBy ? released : this.activities.cleanup(this.plan.id);
  }

  /** Repairs the stack so that the deployment can go on, and waits a bounded time for anyone else's lock. */
  async recover(deadline: number = Date.now() + this.plan.lockWaitMs): Promise<void> {
    for (let pause = this.plan.retryMs; ; pause = Math.min(pause * 2, 15_000)) {
      const { lockedBy, held } = await this.repair();
      if (held && this.plan.operation !== "adopt" && this.plan.operation !== "unlock") {
        throw fault(
          "orphans_pending",
          "A create was cut off. The stack holds its queue until each possible orphan is adopted or dismissed.",
        );
      }
      if (!lockedBy) return;
      if (Date.now() >= deadline) {
        throw fault(
          "locked",
          `The stack is locked by ${lockedBy}. If that process is surely gone, \`stackyard unlock\` removes its lock.`,
        );
      }
      await this.control.sleep(Math.min(pause, deadline - Date.now()));
    }
  }

  private async resume(cause: "lost" | "stale"): Promise<never> {
    this.control.throwIfStopped();
    if (++this.resumes > limits.resumes) {
      throw cause === "lost"
        ? fault("engine_lost", `The engine was lost ${this.resumes} times, so the deployment does not resume again.`)
        : fault(
            "program_changed",
            "The program keeps changing between the preview and the update. Do all workers have the same one?",
          );
    }
    if (cause === "lost") await this.recover();
    throw new StartOver();
  }

  private async call(step: EngineStep): Promise<StepResult> {
    const { id, heartbeatTimeoutMs } = this.plan;
    const attempt = this.attempts.get(step) ?? 0;
    const call: StepCall = { id, attempt, ...(this.runProgram && { runProgram: true }) };
    const inSlot = activities(heartbeatTimeoutMs, {
      taskQueue: engineQueue(workflowInfo().taskQueue),
      cancellationType: "WAIT_CANCELLATION_COMPLETED",
      retry: { maximumAttempts: 1 },
    });
    this.control.display.phase(step);
    for (let faults = 0; ;) {
      // Once a destroy is through, a stop no longer keeps the empty stack.
      const started = step === "removeStack" ? inSlot[step](call) : this.control.stoppable(() => inSlot[step](call));
      const result = await started.catch(async (error: unknown) => {
        const cause = error instanceof ActivityFailure ? error.cause : undefined;
        const counts = cause instanceof ApplicationFailure && (cause.type === "internal" || cause.type === "transient");
        if (cause instanceof ApplicationFailure && cause.nonRetryable) throw error;
        // The engine may well be running. Following it takes no slot, so a busy fleet cannot delay its recovery.
        const followed = await this.activities[step]({ ...call, followOnly: true });
        if (followed.status !== "requeue" || !counts) return followed;
        if (faults >= limits.retries) throw error;
        return sleep(this.plan.retryMs * 2 ** faults++).then(() => followed);
      });
      if (result.status === "requeue") continue;
      // The counter moves only past runs that are on record, so that a reset workflow finds each of them again.
      if (result.status !== "blocked" && result.status !== "stale") this.attempts.set(step, attempt + 1);
      return result;
    }
  }
}
