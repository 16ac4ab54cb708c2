import type { Job } from "../job.js";
import type { RunnerLog } from "./log.js";
import type { Engine } from "./run.js";

/** Why an engine is stopped: someone cancelled, the time limit was reached, or the lease could not be renewed. */
export type StopReason = "request" | "timeout" | "outage";

const CHECK_EVERY_MS = 10;
/** How long an engine has to act on its interrupt before its program is killed. */
const AFTER_INTERRUPT_MS = 250;
/** How long to wait for an engine that cannot be interrupted yet, before its program is killed all the same. */
const WITHOUT_INTERRUPT_MS = 5000;

/** Stops an engine. It sends one SIGINT, and kills the engine if it is still running after the grace period. */
export class EngineStopper {
  /** The first reason that was given. Later ones do not replace it. */
  reason: StopReason | undefined;
  private readonly requests: AbortController = new AbortController();
  /** Aborts at the first call of `stop`. */
  readonly requested: AbortSignal = this.requests.signal;
  private requestedAt: number = 0;
  private interruptedAt: number | undefined;
  private timer: NodeJS.Timeout | undefined;
  private closed: boolean = false;

  constructor(
    private readonly job: Job,
    private readonly engine: Engine,
    private readonly log: RunnerLog,
  ) {}

  /** A Pulumi command without events is short and cannot be interrupted safely, so a cancel leaves it to finish. */
  get isInterruptible(): boolean {
    return this.job.events !== undefined || this.job.command !== undefined;
  }

  /** May be called many times. With `force`, the engine is killed at once. */
  stop(reason: StopReason, { force }: { force: boolean }): void {
    if (this.closed) return;
    if (!this.reason) {
      this.reason = reason;
      this.requests.abort();
      this.requestedAt = performance.now();
      this.timer = setInterval(() => this.check(), CHECK_EVERY_MS);
    }
    if (force) this.kill();
    else this.check();
  }

  /** Call this when the engine has exited. Later calls of `stop` do nothing. */
  close(): void {
    this.closed = true;
    clearInterval(this.timer);
  }

  private check(): void {
    const now = performance.now();
    if (now - this.requestedAt >= this.job.graceMs) {
      this.kill();
      return;
    }
    const { host, reader } = this.engine;
    // Before the engine has installed its signal handler, a SIGINT would leave its lock behind.
    const handlesInterrupts = reader?.hasSeenEvent ?? this.job.command !== undefined;
    // Send only one SIGINT. A second one makes the engine abandon the calls that are in flight.
    if (this.interruptedAt === undefined && handlesInterrupts) {
      this.interruptedAt = now;
      this.signal(this.job.command ? "SIGTERM" : "SIGINT");
    }
    // An interrupted engine still waits for its program, even one that hangs. It stops just as cleanly without it.
    if (this.hasWaitedForProgram(now) && !reader?.inFlight.size) host?.kill();
  }

  private hasWaitedForProgram(now: number): boolean {
    if (this.interruptedAt === undefined) return now - this.requestedAt > WITHOUT_INTERRUPT_MS;
    return now - this.interruptedAt > AFTER_INTERRUPT_MS;
  }

  /** Its providers are killed only after it. If it saw them die, it would drop their pending creates. */
  private kill(): void {
    this.close();
    this.signal("SIGKILL");
  }

  private signal(signal: NodeJS.Signals): void {
    this.engine.cli.child.kill(signal);
    this.log.info({ signal, reason: this.reason }, "stopping the engine");
  }
}
