import { spawn, type ChildProcess } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { HostMessage, HostStart } from "../job.js";
import { waitingCommand } from "./admission.js";

/** The runner's handle on its program host, the process in `engine/host/main.ts`. */
export class HostProcess {
  readonly child: ChildProcess;
  /** The port on which the host serves the engine. Rejects if the host dies before it listens. */
  readonly port: Promise<number>;
  /** Resolves when the host is gone and its last message has been read. */
  readonly disconnected: Promise<void>;
  /** Why the program did not finish, if it did not. It is not masked. */
  failure: string | undefined;
  /** The program threw an error of its own. It was not merely turned away by an engine that had already failed. */
  threwOwnError: boolean = false;
  /** The program has reported its end, or the runner has killed the host. Its exit is then no failure. */
  private exitExpected: boolean = false;

  /** With a launcher, it does not load anything until it has been let into its sandbox. */
  constructor(launcher: string[] | undefined) {
    const main = fileURLToPath(new URL("../host/main.js", import.meta.url));
    const [file = "", ...args] = waitingCommand(launcher, [process.execPath, main]);
    this.child = spawn(file, args, { stdio: ["ignore", "pipe", "pipe", "ipc", launcher ? "pipe" : "ignore"] });
    this.disconnected = new Promise((resolve) => this.child.on("disconnect", resolve));
    this.port = new Promise((resolve, reject) => {
      this.child.on("message", (message: HostMessage) => {
        if ("port" in message) resolve(message.port);
        else this.noteProgramEnd(message);
      });
      this.child.on("error", reject);
      this.child.on("exit", (code, signal) => {
        const how = signal ? `was ended by ${signal}` : `exited with code ${code}`;
        if (!this.exitExpected) this.failure ??= `The program ${how} before it had finished.`;
        reject(new Error(`the program host ${how}`));
      });
    });
    // A spare host can die while nobody awaits its port. That must not end the runner.
    this.port.catch(() => undefined);
  }

  start(program: HostStart): void {
    this.child.send(program);
  }

  kill(): void {
    this.exitExpected = true;
    this.child.kill("SIGKILL");
  }

  private noteProgramEnd(message: HostMessage): void {
    if ("failure" in message) {
      this.failure ??= message.failure;
      this.threwOwnError = !message.causedByEngine;
    }
    this.exitExpected = true;
  }
}
