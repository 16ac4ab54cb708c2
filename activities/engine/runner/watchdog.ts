import { spawn, type ChildProcess } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { ProcessId } from "../../../model/run.js";

/** The runner's handle on its watchdog: see watchdog-main.ts. */
export class Watchdog {
  private child: ChildProcess;
  private dismissed: boolean = false;

  constructor(
    private readonly marker: string,
    private readonly runner: ProcessId,
    private readonly workDir: string,
  ) {
    this.child = this.spawn();
  }

  allow(milliseconds: number | "never"): void {
    this.child.stdin?.write(`${milliseconds}\n`);
  }

  dismiss(): void {
    this.dismissed = true;
    this.child.kill("SIGKILL");
  }

  private spawn(): ChildProcess {
    const main = fileURLToPath(new URL("./watchdog-main.js", import.meta.url));
    const args = [main, this.marker, String(this.runner.pid), this.runner.start, this.workDir];
    // In a session of its own and without the marker, so that it is no part of the tree that it guards.
    const child = spawn(process.execPath, args, {
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
      env: { PATH: process.env.PATH },
    });
    child.stdin.on("error", () => undefined);
    child.on("exit", () => setTimeout(() => this.dismissed || (this.child = this.spawn()), 100));
    return child;
  }
}
