import { fork, type ChildProcess } from "node:child_process";
import { randomBytes } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { fileURLToPath } from "node:url";
import type { ClaimAnswer } from "../../store/runs.js";
import type { Job, Order, RunnerMessage, Setup } from "./job.js";
import { MARKER } from "./processes.js";

/** A hosted runner has a program host ready. */
type Kind = "bare" | "hosted";

const ENGINE_START_MS: number = 1500;
/** A deployment's next step, if it has one, is launched within this time. */
const NEXT_STEP_MS: number = 150;
/** How long a runner that is not needed as a spare waits for more work. */
const SURPLUS_MS: number = 3000;
/** Until a runner has answered, no deadline in the store covers it. */
const ANSWER_MS: number = 60_000;

/**
 * Hands jobs to runners. A runner takes one job after another, each with a new program host. One of each kind is kept
 * ready, since loading the SDK takes about as long as a small update.
 */
export class Launcher {
  /** Emits a run's key when it has ended, if it was started here. */
  readonly ends: EventEmitter = new EventEmitter().setMaxListeners(0);
  private readonly idle: Map<ChildProcess, Kind> = new Map();
  private readonly dismissals: WeakMap<ChildProcess, NodeJS.Timeout> = new WeakMap();
  private readonly children: Set<ChildProcess> = new Set();
  private draining: boolean = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly workRoot: string,
    private readonly env: Record<string, string>,
    private readonly databaseUrl: string,
    private readonly prestart: boolean,
  ) {
    this.refill();
  }

  /** Resolves when the runner has its answer from the store. From then on it needs nothing from this process. */
  launch(job: Job): Promise<ClaimAnswer> {
    const [spare] = this.waiting(job.program ? "hosted" : "bare");
    const runner = spare ?? this.waiting("bare")[0] ?? this.fork();
    this.idle.delete(runner);
    clearTimeout(this.dismissals.get(runner));
    // Starting a spare takes the cores from the engine's own start. It waits, unless work is outrunning the spares.
    this.refillIn(spare ? ENGINE_START_MS : 0);
    const patience = setTimeout(() => runner.kill("SIGKILL"), ANSWER_MS);
    return new Promise<ClaimAnswer>((resolve, reject) => {
      const end = (): void => {
        runner.off("message", heard).off("error", reject).off("exit", exited);
        this.ends.emit(job.key);
        this.refillIn(NEXT_STEP_MS);
      };
      const heard = (message: RunnerMessage): void => {
        if ("answer" in message) return resolve(message.answer);
        if ("error" in message) return reject(new Error(`The runner could not start: ${message.error}`));
        if (message.fit) this.rest(runner);
        end();
      };
      const exited = (code: number | null, signal: string | null): void => {
        reject(new Error(`The runner ended before it had started (${signal ?? code}).`));
        end();
      };
      runner.on("message", heard).on("error", reject).on("exit", exited);
      runner.send({ job } satisfies Order);
    }).finally(() => clearTimeout(patience));
  }

  /** Lets the idle runners go, and resolves when every runner that was started here has ended. */
  async drain(): Promise<void> {
    this.draining = true;
    for (const runner of this.idle.keys()) this.dismiss(runner);
    await Promise.allSettled([...this.children].map((child) => once(child, "exit")));
  }

  private waiting(kind: Kind): ChildProcess[] {
    return [...this.idle].flatMap(([runner, its]) => (its === kind && runner.connected ? [runner] : []));
  }

  private rest(runner: ChildProcess): void {
    if (this.draining) return this.dismiss(runner);
    this.idle.set(runner, "bare");
    const timer = setTimeout(() => {
      const kind = this.idle.get(runner);
      if (kind && this.waiting(kind).length > Number(this.prestart)) this.dismiss(runner);
    }, SURPLUS_MS);
    this.dismissals.set(runner, timer.unref());
  }

  private dismiss(runner: ChildProcess): void {
    this.idle.delete(runner);
    if (runner.connected) runner.disconnect();
  }

  private refillIn(milliseconds: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.refill(), milliseconds).unref();
  }

  private refill(): void {
    if (!this.prestart || this.draining) return;
    if (this.waiting("hosted").length === 0) {
      const runner = this.waiting("bare")[0] ?? this.fork();
      runner.send({ prepare: true } satisfies Order, () => undefined);
      this.idle.set(runner, "hosted");
    }
    if (this.waiting("bare").length === 0) this.idle.set(this.fork(), "bare");
  }

  private fork(): ChildProcess {
    const child = fork(fileURLToPath(new URL("./runner/main.js", import.meta.url)), [this.workRoot], {
      detached: true,
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      execArgv: [],
      env: { ...this.env, [MARKER]: randomBytes(8).toString("hex") },
    });
    child.send({ databaseUrl: this.databaseUrl } satisfies Setup, () => undefined);
    this.children.add(child);
    const forget = (): void => {
      this.children.delete(child);
      this.idle.delete(child);
    };
    return child.on("exit", forget).on("error", () => child.pid ?? forget());
  }
}
