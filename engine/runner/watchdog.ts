import { spawn, type ChildProcess } from "node:child_process";
import type { ProcessId } from "../../model/runs/run.js";
import { built } from "../../programs/installation.js";

/** What a watchdog needs to find a runner's processes and files. It gets this as its one argument. */
export interface WatchdogSetup {
  marker: string;
  runner: ProcessId;
  workDir: string;
  logFile: string;
}

/** One line on the watchdog's input. Each replaces the one before it, and an empty one cancels the kill. */
export interface WatchdogOrder {
  run?: string;
  killAfterMs?: number;
}

const RESTART_AFTER_MS = 100;

/** The runner's handle on its watchdog, the process in `watchdog-main.ts`. A watchdog that dies is started again. */
export class Watchdog {
  private child: ChildProcess;
  private guardedRun: string | undefined;
  private dismissed: boolean = false;

  constructor(private readonly setup: WatchdogSetup) {
    this.child = this.spawn();
  }

  guard(runKey: string): void {
    this.guardedRun = runKey;
  }

  /** Has the runner and all its processes killed after this time, unless it is called again before. */
  killAfter(milliseconds: number): void {
    if (this.guardedRun !== undefined) this.send({ run: this.guardedRun, killAfterMs: milliseconds });
  }

  /** Cancels the kill. `killAfter` then does nothing until the next `guard`. */
  stopGuarding(): void {
    this.guardedRun = undefined;
    this.send({});
  }

  /** Ends the watchdog, for a runner that has tidied up after itself and is about to exit. */
  dismiss(): void {
    this.dismissed = true;
    this.child.kill("SIGKILL");
  }

  private send(order: WatchdogOrder): void {
    this.child.stdin?.write(`${JSON.stringify(order)}\n`);
  }

  private spawn(): ChildProcess {
    const main = built("engine/runner/watchdog-main.js");
    // It gets a session of its own and no marker in its environment, so it is not part of the tree that it kills.
    const child = spawn(process.execPath, [main, JSON.stringify(this.setup)], {
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
      env: { PATH: process.env.PATH },
    });
    // Writing fails if the watchdog has just died. Its successor gets the next order.
    child.stdin.on("error", () => undefined);
    child.on("exit", () => setTimeout(() => this.restart(), RESTART_AFTER_MS));
    return child;
  }

  private restart(): void {
    if (!this.dismissed) this.child = this.spawn();
  }
}
