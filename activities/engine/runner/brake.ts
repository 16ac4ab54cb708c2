export type StopReason = "request" | "timeout" | "outage";

export interface Stoppable {
  /** Whether the engine has installed its signal handler. Before that, a SIGINT would leave its lock behind. */
  listens(): boolean;
  /** Whether a provider is in the middle of a call. */
  busy(): boolean;
  interrupt(): void;
  killProgram(): void;
  killAll(): void;
}

/** Stops an engine: one SIGINT, then after the grace period, or at once by force, a kill. */
export class Brake {
  /** The first reason stands. */
  reason: StopReason | undefined;
  private since: number = 0;
  private interruptedAt: number | undefined;
  private timer: NodeJS.Timeout | undefined;
  private over: boolean = false;

  constructor(
    private readonly engine: Stoppable,
    private readonly graceMs: number,
  ) {}

  pull(reason: StopReason, force: boolean): void {
    if (this.over) return;
    if (!this.reason) {
      [this.reason, this.since] = [reason, performance.now()];
      this.timer = setInterval(() => this.check(), 10);
    }
    if (force) this.kill();
    else this.check();
  }

  release(): void {
    this.over = true;
    clearInterval(this.timer);
  }

  private check(): void {
    const now = performance.now();
    if (now - this.since >= this.graceMs) return this.kill();
    if (this.interruptedAt === undefined && this.engine.listens()) {
      // Only ever one: a second SIGINT makes the engine abandon its calls.
      this.interruptedAt = now;
      this.engine.interrupt();
    }
    // An engine waits for its program, even one that hangs. Without the program it stops just as cleanly.
    const waited = this.interruptedAt === undefined ? now - this.since > 5000 : now - this.interruptedAt > 250;
    if (waited && !this.engine.busy()) this.engine.killProgram();
  }

  private kill(): void {
    this.release();
    this.engine.killAll();
  }
}
