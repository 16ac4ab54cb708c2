import { ActivityFailure, ApplicationFailure, sleep, workflowInfo } from "@temporalio/workflow";
import type { LongActivities } from "../activities/index.js";
import { onlyLooks, traitsOf, writesState } from "../model/deployments/operations.js";
import type { Compensation, EngineStep, Plan, StepCall, StepMode, StepResult } from "../model/deployments/plan.js";
import { stopFailure } from "../model/deployments/status.js";
import type { Hook } from "../model/hooks/hook.js";
import { hookSteps } from "../model/hooks/rules.js";
import { limits } from "../model/limits.js";
import { engineQueue, poolQueue } from "../model/names.js";
import { longActivities } from "./activities.js";
import type { Control } from "./control.js";
import { StartOver, toWorkflowError, workflowError } from "./errors.js";
import { nextMove, type SettledResult } from "./next-move.js";

/** The pause between two checks of somebody else's lock doubles, up to this. */
const LONGEST_LOCK_PAUSE_MS = 15_000;

/** The results that say that no run was started. */
const notRun: StepResult["status"][] = ["blocked", "unapproved"];

type RunActivity = (activities: LongActivities, more: Pick<StepCall, "followOnly">) => Promise<StepResult>;

/** Runs a deployment's engine steps and hooks. It recovers from lost engines, locks and temporary errors. */
export class Engine {
  /** These run from the control queue, so they never wait for an engine slot. */
  readonly activities: LongActivities;
  /** Whether the changes have to be previewed and reviewed. A stack can come to demand that at any time. */
  needsReview: boolean;
  private readonly slotActivities: LongActivities;
  private readonly attempts: Map<EngineStep, number> = new Map();
  private resumes: number = 0;
  private runProgram: boolean = false;
  /** False until a step may have written the state. Until then, compensation does not write it either. */
  private mayWrite: boolean;
  private isSettling: boolean = false;

  constructor(
    private readonly plan: Plan,
    private readonly control: Control,
  ) {
    this.needsReview = plan.approval;
    this.mayWrite = !onlyLooks(plan.operation) && !traitsOf(plan.operation).changesResources;
    const taskQueue = poolQueue(workflowInfo().taskQueue, plan.pool);
    this.activities = longActivities(plan.heartbeatTimeoutMs, { taskQueue });
    this.slotActivities = longActivities(plan.heartbeatTimeoutMs, {
      taskQueue: engineQueue(taskQueue),
      cancellationType: "WAIT_CANCELLATION_COMPLETED",
      retry: { maximumAttempts: 1 },
    });
  }

  /** Returns when the step has succeeded. It throws the deployment's error, or `StartOver`. */
  async run(step: EngineStep, mode: StepMode = {}): Promise<{ kubernetes: boolean }> {
    // `mode` is left out on purpose: a refresh in memory always comes right before one that writes.
    if (writesState(this.plan.operation, step)) this.mayWrite = true;
    let retries = 0;
    let lockDeadline: number | undefined;
    while (true) {
      const move = nextMove(step, await this.call(step, mode), retries);
      switch (move.kind) {
        case "done":
          return move;
        case "fail":
          throw toWorkflowError(move.error);
        case "resume":
          await this.prepareToResume();
          throw new StartOver();
        case "seekApproval":
          this.needsReview = true;
          throw new StartOver();
        case "recover":
          if (move.locked && lockDeadline !== undefined) {
            // The last recovery found no lock, and yet the step has met one again.
            if (Date.now() > lockDeadline) throw toWorkflowError(move.locked);
            await this.control.sleep(this.plan.retryMs);
          }
          lockDeadline ??= Date.now() + this.plan.lockWaitMs;
          await this.recover(lockDeadline);
          break;
        case "runProgram":
          this.runProgram = true;
          break;
        case "retry":
          await this.control.sleep(this.plan.retryMs * 2 ** retries);
          retries += 1;
          break;
      }
    }
  }

  hasHooks(when: Hook["when"]): boolean {
    return this.plan.hooks?.toRun.some((hook) => hook.when === when) ?? false;
  }

  /**
   * Returns when these hooks have succeeded. It throws the deployment's error, or `StartOver`. The store knows which
   * hooks have run, so calling this again runs none of them twice.
   */
  async runHooks(when: Hook["when"]): Promise<void> {
    const { id, hooks } = this.plan;
    for (const { name } of hooks?.toRun.filter((hook) => hook.when === when) ?? []) {
      this.control.display.phase(hookSteps[when]);
      const result = await this.inSlot((activities, more) => activities.runHook({ id, name, ...more }), true);
      if (result.status === "succeeded") continue;
      if (result.status !== "unapproved") throw toWorkflowError("error" in result ? result.error : stopFailure(null));
      this.needsReview = true;
      throw new StartOver();
    }
  }

  /**
   * Runs `cancel`, then `cleanup`. It skips `cleanup` if somebody else holds the lock, since they may be writing the
   * state.
   */
  async compensate(): Promise<Compensation> {
    const unlocked = await this.activities.cancel(this.plan.id, !this.mayWrite);
    if (unlocked.lockedBy) return unlocked;
    return this.activities.cleanup(this.plan.id, !this.mayWrite);
  }

  /** Compensates so that the deployment can go on, and waits until `deadline` for anyone else's lock to go. */
  async recover(deadline: number = Date.now() + this.plan.lockWaitMs): Promise<void> {
    let pauseMs = this.plan.retryMs;
    while (true) {
      const { lockedBy, held, settles } = await this.compensate();
      if (settles && traitsOf(this.plan.operation).changesResources && !this.isSettling) {
        await this.settleOrphans();
        continue;
      }
      if (held && !traitsOf(this.plan.operation).maintenance) {
        const hold = "The stack holds its queue until each possible orphan is adopted or dismissed.";
        throw workflowError("orphans_pending", `A create was cut off. ${hold}`);
      }
      if (!lockedBy) return;
      if (Date.now() >= deadline) {
        const advice = "If you are sure that this process is gone, unlock the stack.";
        throw workflowError("locked", `The stack is locked by ${lockedBy}. ${advice}`);
      }
      await this.control.sleep(Math.min(pauseMs, deadline - Date.now()));
      pauseMs = Math.min(pauseMs * 2, LONGEST_LOCK_PAUSE_MS);
    }
  }

  /** Asks the providers which of the possible orphans exist. Those that they cannot answer for stay reported. */
  async settleOrphans(): Promise<void> {
    this.isSettling = true;
    try {
      if (await this.activities.stageOrphans(this.plan.id)) await this.askProviders();
    } finally {
      this.isSettling = false;
    }
  }

  private async askProviders(): Promise<void> {
    let wereRead = true;
    try {
      await this.run("adopt");
    } catch {
      wereRead = false;
      await this.compensate();
    }
    await this.activities.settleOrphans(this.plan.id, wereRead);
  }

  private async prepareToResume(): Promise<void> {
    this.control.throwIfStopped();
    this.resumes += 1;
    if (this.resumes <= limits.resumes) return this.recover();
    const message = `The engine was lost ${this.resumes} times, so the deployment does not resume again.`;
    throw workflowError("engine_lost", message);
  }

  /** Makes one attempt at the step, however many activities that takes. */
  private async call(step: EngineStep, mode: StepMode): Promise<SettledResult> {
    const attempt = this.attempts.get(step) ?? 0;
    const call: StepCall = { id: this.plan.id, attempt, ...mode };
    if (this.runProgram) call.runProgram = true;
    this.control.display.phase(step);

    // Once a destroy has deleted every resource, the empty stack is removed even if a stop was requested.
    const isStoppable = step !== "removeStack";
    const result = await this.inSlot((activities, more) => activities[step]({ ...call, ...more }), isStoppable);
    // Count an attempt only once the store has it. After a Reset the workflow then asks for the same keys, and runs
    // nothing twice.
    if (!notRun.includes(result.status)) this.attempts.set(step, attempt + 1);
    return result;
  }

  /** Calls an activity that starts or finds a run, until it has the run's result or a refusal. */
  private async inSlot(activity: RunActivity, isStoppable: boolean): Promise<SettledResult> {
    const start = (): Promise<StepResult> => activity(this.slotActivities, {});
    let workerErrors = 0;
    while (true) {
      let result: StepResult;
      try {
        result = await (isStoppable ? this.control.stoppable(start) : start());
      } catch (error) {
        const cause = error instanceof ActivityFailure ? error.cause : undefined;
        if (cause instanceof ApplicationFailure && cause.nonRetryable) throw error;
        // The engine may well be running. Following it takes no slot, so a busy fleet cannot delay its recovery.
        result = await activity(this.activities, { followOnly: true });
        if (result.status === "requeue" && isWorkerError(cause)) {
          if (workerErrors >= limits.retries) throw error;
          await sleep(this.plan.retryMs * 2 ** workerErrors);
          workerErrors += 1;
        }
      }
      if (result.status !== "requeue") return result;
    }
  }
}

/** An error that may come again on every worker, unlike a timeout, a handover or an outage of the store. */
function isWorkerError(cause: unknown): boolean {
  return cause instanceof ApplicationFailure && (cause.type === "internal" || cause.type === "transient");
}
