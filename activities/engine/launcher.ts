import { fork, type ChildProcess } from "node:child_process";
import { randomBytes } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { fileURLToPath } from "node:url";
import type { ClaimAnswer } from "../../store/runs.js";
import type { Job, RunnerMessage, Setup } from "./job.js";
import { MARKER } from "./processes.js";

type Kind = "bare" | "hosted";

const ENGINE_START_MS: number = 1500;
/** A deployment's next step, if it has one, is launched within this time. */
const NEXT_STEP_MS: number = 150;

/** Starts runners. It keeps one of each kind ready, since loading the SDK takes about as long as a small update. */
export class Launcher {
  /** Emits a run's key when its runner, started here, has ended. */
  readonly ends: EventEmitter = new EventEmitter().setMaxListeners(0);
  private readonly spares: Map<Kind, ChildProcess> = new Map();
  private readonly children: Set<ChildProcess> = new Set();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly workRoot: string,
    private readonly env: Record<string, string>,
    private readonly databaseUrl: string,
    private prestart: boolean,
  ) {
    this.refill();
  }

  /** Resolves when the runner has its answer from the store. From then on it needs nothing from this process. */
  launch(job: Job): Promise<ClaimAnswer> {
    const kind = job.program ? "hosted" : "bare";
    const spare = this.spares.get(kind);
    this.spares.delete(kind);
    const runner = spare?.connected ? spare : this.fork(kind);
    // Starting a spare takes the cores from the engine's own start. It waits, unless work is outrunning the spares.
    this.refillIn(runner === spare ? ENGINE_START_MS : 0);
    return new Promise<ClaimAnswer>((resolve, reject) => {
      runner.on("message", (message: RunnerMessage) => {
        if ("answer" in message) resolve(message.answer);
        else if ("error" in message) reject(new Error(`The runner could not start: ${message.error}`));
        else this.ends.emit(job.key);
      });
      runner.on("error", reject).on("exit", (code, signal) => {
        reject(new Error(`The runner ended before it had started (${signal ?? code}).`));
        this.ends.emit(job.key);
        this.refillIn(NEXT_STEP_MS);
      });
      runner.send(job);
    });
  }

  /** Lets the spares go, and resolves when every runner that was started here has ended. */
  async drain(): Promise<void> {
    this.prestart = false;
    for (const spare of this.spares.values()) if (spare.connected) spare.disconnect();
    this.spares.clear();
    await Promise.allSettled([...this.children].map((child) => once(child, "exit")));
  }

  private refillIn(milliseconds: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.refill(), milliseconds).unref();
  }

  private refill(): void {
    for (const kind of ["bare", "hosted"] as const) {
      if (this.prestart && !this.spares.get(kind)?.connected) this.spares.set(kind, this.fork(kind));
    }
  }

  private fork(kind: Kind): ChildProcess {
    const child = fork(fileURLToPath(new URL("./runner/main.js", import.meta.url)), [this.workRoot, kind], {
      detached: true,
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      execArgv: [],
      env: { ...this.env, [MARKER]: randomBytes(8).toString("hex") },
    });
    child.send({ databaseUrl: this.databaseUrl } satisfies Setup, () => undefined);
    this.children.add(child);
    const forget = (): void => void this.children.delete(child);
    return child.on("exit", forget).on("error", () => child.pid ?? forget());
  }
}
