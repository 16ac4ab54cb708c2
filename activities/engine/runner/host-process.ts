import { fork, type ChildProcess } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { HostMessage, HostStart } from "../job.js";

/** The runner's handle on its program host. */
export class HostProcess {
  readonly child: ChildProcess;
  readonly port: Promise<number>;
  /** Why the program did not finish. */
  failure: string | undefined;
  private over: boolean = false;

  constructor() {
    const main = fileURLToPath(new URL("../host/main.js", import.meta.url));
    this.child = fork(main, { stdio: ["ignore", "pipe", "pipe", "ipc"], execArgv: [] });
    this.port = new Promise((resolve, reject) => {
      this.child.on("message", (message: HostMessage) => {
        if ("port" in message) return resolve(message.port);
        if ("failure" in message) this.failure ??= message.failure;
        this.over = true;
      });
      this.child.on("error", reject).on("exit", (code, signal) => {
        const how = signal ? `was ended by ${signal}` : `exited with code ${code}`;
        if (!this.over) this.failure ??= `The program ${how} before it had finished.`;
        reject(new Error(`the program host ${how}`));
      });
    });
    this.port.catch(() => undefined);
  }

  start(job: HostStart): void {
    this.child.send(job);
  }

  kill(): void {
    this.over = true;
    this.child.kill("SIGKILL");
  }
}
