import { fork, type ChildProcess } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { ModuleSource } from "../load.js";
import type { Given } from "./describe.js";

/** Without `given` it asks for the program's description, and with it for a verdict. */
export interface Question {
  source: ModuleSource;
  given?: Given;
}
export type Answer = { value: unknown } | { error: string };

const PATIENCE_MS: number = 30_000;

/** Asks a child process about users' modules, one question at a time, so that an exit or a hang has one suspect. */
export class Inspector {
  private child: ChildProcess | undefined;
  private sent: Set<string> = new Set();
  private turn: Promise<unknown> = Promise.resolve();

  ask<T>(question: Question): Promise<T> {
    const asked = this.turn.then(() => this.askNow(question));
    this.turn = asked.catch(() => undefined);
    return asked as Promise<T>;
  }

  /** Ends the process once the questions so far are answered. A later question starts another. */
  reset(): Promise<unknown> {
    return (this.turn = this.turn.then(() => this.kill()));
  }

  private askNow({ source, given }: Question, again: boolean = false): Promise<unknown> {
    if (!this.child?.connected) {
      const main = fileURLToPath(new URL("./inspector-main.js", import.meta.url));
      this.child = fork(main, {
        stdio: ["ignore", "ignore", "ignore", "ipc"],
        execArgv: [],
        env: { PATH: process.env.PATH },
      });
      this.child.on("error", () => undefined);
      this.sent = new Set();
    }
    const { child } = this;
    return new Promise((resolve, reject) => {
      const release = (): void => {
        clearTimeout(timer);
        child.off("message", settle).off("exit", exited);
      };
      const settle = (answer: Answer): void => {
        release();
        if ("error" in answer) reject(new Error(answer.error));
        else resolve(answer.value);
      };
      const exited = (code: number | null, signal: string | null): void => {
        if (!signal || again) return settle({ error: `it ended its process (${signal ?? `exit code ${code}`})` });
        // Ctrl-C and a service manager signal this child too, and that is no fault of the program's.
        release();
        this.kill();
        resolve(this.askNow({ source, given }, true));
      };
      const timer = setTimeout(() => {
        settle({ error: `it did not answer within ${PATIENCE_MS / 1000} s` });
        this.kill();
      }, PATIENCE_MS);
      child.on("message", settle).on("exit", exited);
      child.send({ source: this.sent.has(source.file) ? { file: source.file } : source, given } satisfies Question);
      this.sent.add(source.file);
    });
  }

  private kill(): void {
    this.child?.kill("SIGKILL");
    this.child = undefined;
  }
}
