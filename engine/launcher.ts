import { fork, type ChildProcess } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { fileURLToPath } from "node:url";
import type { ClaimAnswer } from "../service/runs.js";
import type { Job, Order, RunnerMessage, Setup } from "./job.js";
import { MARKER, newMarker } from "./processes.js";

/** What an idle runner has started for its next job. One that has just ended a job has started nothing. */
type RunnerKind = "withHost" | "withoutHost" | "bare";

/** About how long an engine takes to start. A spare that started meanwhile would compete with it for the cores. */
const ENGINE_START_MS: number = 1500;
/** A deployment's next step, if it has one, is launched within this time. */
const NEXT_STEP_MS: number = 150;
/** About as long as a new runner takes to start on a busy host. One that is tidying up is waited for instead. */
const TIDY_WAIT_MS = 500;
/** How long a runner that is not needed as a spare waits for more work. */
const SURPLUS_MS: number = 3000;
/** A runner that takes longer than this to claim its job is killed. No deadline in the store covers it until then. */
const CLAIM_MS: number = 60_000;

/**
 * Hands jobs to runners. A runner takes one job after another, each with a new program host. With `prestart`, one
 * spare runner of each kind is kept ready, since loading the Pulumi SDK takes about as long as a small update.
 */
export class Launcher {
  /** Emits a run's key when the run has ended, if it was started here. */
  readonly ends: EventEmitter = new EventEmitter().setMaxListeners(0);
  private readonly runners: Set<ChildProcess> = new Set();
  private readonly idle: Map<ChildProcess, RunnerKind> = new Map();
  private readonly surplusTimers: WeakMap<ChildProcess, NodeJS.Timeout> = new WeakMap();
  private sparesTimer: NodeJS.Timeout | undefined;
  /** Their runs have ended, and they will be idle in a moment. */
  private readonly tidying: Set<ChildProcess> = new Set();
  private readonly tidied: EventEmitter = new EventEmitter().setMaxListeners(0);
  private lastLaunchAt: number = 0;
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
  async launch(job: Job): Promise<ClaimAnswer> {
    const kinds: RunnerKind[] = job.program ? ["withHost", "withoutHost", "bare"] : ["withoutHost", "bare", "withHost"];
    if (this.idle.size === 0 && this.tidying.size > 0) {
      await once(this.tidied, "tidied", { signal: AbortSignal.timeout(TIDY_WAIT_MS) }).catch(() => undefined);
    }
    const [spare] = kinds.flatMap((kind) => this.idleRunners(kind));
    const runner = spare ?? this.startRunner();
    this.idle.delete(runner);
    this.lastLaunchAt = Date.now();
    clearTimeout(this.surplusTimers.get(runner));
    // If no spare was ready, work is coming faster than the spares, so the next ones are started at once.
    this.startSparesIn(spare ? ENGINE_START_MS : 0);

    const claimTimer = setTimeout(() => runner.kill("SIGKILL"), CLAIM_MS);
    try {
      return await this.assign(runner, job);
    } finally {
      clearTimeout(claimTimer);
    }
  }

  /** Lets the idle runners go, and resolves when every runner that was started here has exited. */
  async drain(): Promise<void> {
    this.draining = true;
    for (const runner of this.idle.keys()) this.dismiss(runner);
    await Promise.allSettled([...this.runners].map((runner) => once(runner, "exit")));
  }

  /** Resolves with the claim's answer, and goes on listening to the runner until the run has ended. */
  private assign(runner: ChildProcess, job: Job): Promise<ClaimAnswer> {
    return new Promise((resolve, reject) => {
      const onRunEnd = (): void => {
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
          this.ends.emit(job.key);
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
    });
  }

  private idleRunners(kind: RunnerKind): ChildProcess[] {
    return [...this.idle.keys()].filter((runner) => this.idle.get(runner) === kind && runner.connected);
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

  private dismissIfSurplus(runner: ChildProcess): void {
    this.startSpares();
    if (this.idle.get(runner) === "bare") this.dismiss(runner);
  }

  /** An idle runner exits when its channel is closed. */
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
    for (const kind of ["withHost", "withoutHost"] as const) {
      if (this.idleRunners(kind).length > 0) continue;
      const [bare] = this.idleRunners("bare");
      if (!bare && this.tidying.size > 0) return;
      const runner = bare ?? this.startRunner();
      sendIfAlive(runner, { prepare: kind });
      this.idle.set(runner, kind);
    }
  }

  private startRunner(): ChildProcess {
    const main = fileURLToPath(new URL("./runner/main.js", import.meta.url));
    const runner = fork(main, [this.workRoot, this.logFile], {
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

/** The callback takes the error of a runner that has just died. Its "exit" event deals with that. */
function sendIfAlive(runner: ChildProcess, message: Setup | Order): void {
  runner.send(message, () => undefined);
}
