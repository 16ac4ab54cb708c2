import { compact } from "es-toolkit";
import { fork, type ChildProcess } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { availableParallelism } from "node:os";
import type { ClaimAnswer } from "../model/runs/claim.js";
import type { RunRecord } from "../model/runs/run.js";
import { built } from "../programs/installation.js";
import { ANY_MODULE, hostPlanOf, isSamePlan, type HostPlan } from "./host/plan.js";
import type { Job, Order, RunnerMessage, Setup } from "./job.js";
import { MARKER, newMarker } from "./runner/processes.js";

/** What an idle runner has prepared for its next job. One that has just ended a job is "bare". */
type Preparation = HostPlan | "withoutHost" | "bare";

/** About how long an engine takes to start. A spare that started meanwhile would compete with it for the cores. */
const ENGINE_START_MS = 1500;
/** A deployment's next step, if it has one, is launched within this time. */
const NEXT_STEP_MS = 150;
/** How long to wait for a runner that is cleaning up. A new one would take about as long to start on a busy host. */
const TIDY_WAIT_MS = 500;
/** How long a runner that is not needed as a spare waits for more work. */
const SURPLUS_MS = 3000;
/** How long a host that was started ahead waits for its version's next run. */
const SPARE_HOST_MS = 30 * 60_000;
/** A runner that takes longer than this to claim its job is killed. No deadline in the store covers it until then. */
const CLAIM_MS = 60_000;

/**
 * Hands jobs to runners. A runner takes one job after another, each with a new program host. With `prestart`, two
 * spare runners are kept ready: one with a host for the version that was last deployed, and one without a host.
 */
export class Launcher {
  /** Emits a run's key when the run has ended, if it was started here. An unrecorded run's result comes with it. */
  readonly ends: EventEmitter = new EventEmitter().setMaxListeners(0);
  private readonly runners: Set<ChildProcess> = new Set();
  private readonly idle: Map<ChildProcess, Preparation> = new Map();
  private readonly surplusTimers: WeakMap<ChildProcess, NodeJS.Timeout> = new WeakMap();
  private sparesTimer: NodeJS.Timeout | undefined;
  /** The runners that are cleaning up after a run, and will be idle in a moment. */
  private readonly tidying: Set<ChildProcess> = new Set();
  private readonly tidied: EventEmitter = new EventEmitter().setMaxListeners(0);
  private lastLaunchAt: number = 0;
  private expected: HostPlan | undefined;
  private expectedTimer: NodeJS.Timeout | undefined;
  private isPreparingHost: boolean = false;
  private draining: boolean = false;

  constructor(
    private readonly workRoot: string,
    private readonly env: Record<string, string>,
    private readonly setup: Setup,
    private readonly prestart: boolean,
    private readonly logFile: string,
  ) {
    this.startSpares();
  }

  /** Resolves when the store has answered the runner's claim. From then on the run needs nothing from this process. */
  async launch(job: Job, signal?: AbortSignal): Promise<ClaimAnswer> {
    const plan = hostPlanOf(job);
    // A waiting host runs the version's packages, so only an `up` may cause one to be started, and never a preview.
    if (plan && job.step === "up") this.expect(plan);
    if (!this.idleRunnerFor(plan) && this.tidying.size > 0) {
      await once(this.tidied, "tidied", { signal: AbortSignal.timeout(TIDY_WAIT_MS) }).catch(() => undefined);
    }
    const spare = this.idleRunnerFor(plan) ?? this.idleRunner(hasHost);
    const runner = spare ?? this.startRunner();
    this.idle.delete(runner);
    this.lastLaunchAt = Date.now();
    clearTimeout(this.surplusTimers.get(runner));
    // If no spare was ready, work is coming faster than the spares, so the next ones are started at once.
    this.startSparesIn(spare ? ENGINE_START_MS : 0);

    const claimTimer = setTimeout(() => runner.kill("SIGKILL"), CLAIM_MS);
    try {
      return await this.assign(runner, job, signal);
    } finally {
      clearTimeout(claimTimer);
    }
  }

  /** Runs a job of which the store knows nothing, until it ends or `signal` aborts. Undefined if its runner dies. */
  async runUnrecorded(job: Job, signal?: AbortSignal): Promise<RunRecord | undefined> {
    signal?.throwIfAborted();
    const ended = new Promise<RunRecord | undefined>((resolve) => this.ends.once(job.key, resolve));
    try {
      await this.launch({ ...job, unrecorded: true }, signal);
      return await ended;
    } finally {
      // An abort makes the runner exit, and is then the cause of whatever else has gone wrong.
      signal?.throwIfAborted();
    }
  }

  /** Lets the idle runners go, and resolves when every runner that was started here has exited. */
  async drain(): Promise<void> {
    this.draining = true;
    for (const runner of this.idle.keys()) this.dismiss(runner);
    await Promise.allSettled([...this.runners].map((runner) => once(runner, "exit")));
  }

  /** Resolves with the claim's answer, and goes on listening to the runner until the run has ended. */
  private assign(runner: ChildProcess, job: Job, signal?: AbortSignal): Promise<ClaimAnswer> {
    return new Promise((resolve, reject) => {
      const onAbort = (): void => this.dismiss(runner);
      const onRunEnd = (): void => {
        signal?.removeEventListener("abort", onAbort);
        runner.off("message", onMessage).off("error", reject).off("exit", onExit);
        this.ends.emit(job.key);
        this.tidying.delete(runner);
        this.tidied.emit("tidied");
        if (Date.now() - this.lastLaunchAt > ENGINE_START_MS) this.startSparesIn(NEXT_STEP_MS);
      };
      const onMessage = (message: RunnerMessage): void => {
        if ("answer" in message) {
          resolve(message.answer);
        } else if ("error" in message) {
          reject(new Error(`The runner could not start: ${message.error}`));
        } else if ("ended" in message) {
          this.ends.emit(job.key, message.result);
          this.tidying.add(runner);
          this.lastLaunchAt = 0;
          this.startSparesIn(NEXT_STEP_MS);
        } else {
          if (message.reusable) this.keepForReuse(runner);
          onRunEnd();
        }
      };
      const onExit = (code: number | null, signal: string | null): void => {
        // This does nothing if the claim has been answered.
        reject(new Error(`The runner ended before it had started (${signal ?? code}).`));
        onRunEnd();
      };
      runner.on("message", onMessage).on("error", reject).on("exit", onExit);
      runner.send({ job } satisfies Order);
      if (signal?.aborted) onAbort();
      else signal?.addEventListener("abort", onAbort);
    });
  }

  private expect(plan: HostPlan): void {
    this.expected = plan;
    clearTimeout(this.expectedTimer);
    this.expectedTimer = setTimeout(() => {
      this.expected = undefined;
      this.startSpares();
    }, SPARE_HOST_MS).unref();
  }

  /** Picks the best idle runner for the plan, but not one whose host was prepared for another plan. */
  private idleRunnerFor(plan: HostPlan | undefined): ChildProcess | undefined {
    return (
      this.idleRunner((has) => hasHost(has) && isSamePlan(has, plan)) ??
      this.idleRunner((has) => has === "withoutHost") ??
      this.idleRunner((has) => has === "bare")
    );
  }

  private idleRunner(test: (has: Preparation) => boolean): ChildProcess | undefined {
    return [...this.idle].find(([runner, has]) => runner.connected && test(has))?.[0];
  }

  private keepForReuse(runner: ChildProcess): void {
    if (this.draining) {
      this.dismiss(runner);
      return;
    }
    this.idle.set(runner, "bare");
    const timer = setTimeout(() => this.dismissIfSurplus(runner), SURPLUS_MS);
    this.surplusTimers.set(runner, timer.unref());
  }

  /** Dismisses an idle runner, unless it is needed as one of the two spares. */
  private dismissIfSurplus(runner: ChildProcess): void {
    const hasAllSpares = this.idleRunner(hasHost) && this.idleRunner((has) => has === "withoutHost");
    const isOneOfFew = this.prestart && !hasAllSpares && this.idle.size <= 2;
    if (this.idle.get(runner) === "bare" && !isOneOfFew) this.dismiss(runner);
  }

  /** A runner exits when its channel is closed. It finishes its job first, unless that is unrecorded. */
  private dismiss(runner: ChildProcess): void {
    this.idle.delete(runner);
    if (runner.connected) runner.disconnect();
  }

  private startSparesIn(milliseconds: number): void {
    clearTimeout(this.sparesTimer);
    this.sparesTimer = setTimeout(() => this.startSpares(), milliseconds).unref();
  }

  private startSpares(): void {
    if (!this.prestart || this.draining) return;
    const plan = this.expected ?? (this.setup.launcher ? undefined : ANY_MODULE);
    const outdated = this.idleRunner((has) => hasHost(has) && !isSamePlan(has, plan));
    if (outdated && !plan) this.dismiss(outdated);
    if (outdated && plan) this.prepare(outdated, plan);

    // While all cores are busy with runs, preparing a version's host would only slow them down.
    const hasTime = !plan?.workspace || this.runners.size - this.idle.size < availableParallelism();
    const lacksHost = plan && hasTime && !this.isPreparingHost && !this.idleRunner(hasHost);
    const lacksOther = !this.idleRunner((has) => has === "withoutHost");
    for (const missing of compact([lacksOther && ("withoutHost" as const), lacksHost && plan])) {
      const bare = this.idleRunner((has) => has === "bare");
      if (!bare && this.tidying.size > 0) return;
      this.prepare(bare ?? this.startRunner(), missing);
    }
  }

  /** A large workspace takes a while to make, so the runner does not count as idle until it reports back. */
  private prepare(runner: ChildProcess, preparation: HostPlan | "withoutHost"): void {
    sendIfAlive(runner, { prepare: preparation });
    if (preparation === "withoutHost" || !preparation.workspace) return void this.idle.set(runner, preparation);

    this.idle.delete(runner);
    this.isPreparingHost = true;
    const onEnd = (): void => {
      runner.off("message", onEnd).off("exit", onEnd);
      this.isPreparingHost = false;
      if (runner.connected) this.idle.set(runner, preparation);
      if (this.draining) this.dismiss(runner);
    };
    runner.on("message", onEnd).on("exit", onEnd);
  }

  private startRunner(): ChildProcess {
    const runner = fork(built("engine/runner/main.js"), [this.workRoot, this.logFile], {
      detached: true,
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      execArgv: [],
      env: { ...this.env, [MARKER]: newMarker() },
    });
    sendIfAlive(runner, this.setup);
    this.runners.add(runner);
    runner.on("exit", () => this.forget(runner));
    runner.on("error", () => {
      // A process that could not be started has no pid, and never emits "exit".
      if (runner.pid === undefined) this.forget(runner);
    });
    return runner;
  }

  private forget(runner: ChildProcess): void {
    this.runners.delete(runner);
    this.idle.delete(runner);
  }
}

/** Ignores the error of sending to a runner that has just died. Its "exit" event deals with that. */
function sendIfAlive(runner: ChildProcess, message: Setup | Order): void {
  runner.send(message, () => undefined);
}

function hasHost(has: Preparation): has is HostPlan {
  return typeof has === "object";
}
