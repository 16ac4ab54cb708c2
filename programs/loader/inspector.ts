import { spawn, type ChildProcess } from "node:child_process";
import { built } from "../installation.js";
import { commandIn, type Sandbox } from "../sandbox/sandbox.js";
import type { Given } from "./describe.js";
import type { ModuleCode } from "./load.js";

export interface Question {
  moduleCode: ModuleCode;
  /** Inputs and secrets to check. Without them, the answer is the program's description. */
  given?: Given;
}
export type Answer = { value: unknown } | { error: string };

/** How a question ended: with an answer, or with the signal that killed the process. */
type Outcome = Answer | { signal: string };

const TIMEOUT_SECONDS = 30;

/**
 * Asks a child process about users' modules, so that their code never runs in the API or the worker. It asks one
 * question at a time: if the process exits or hangs, the module that was asked about is the cause.
 */
export class Inspector {
  private child: ChildProcess | undefined;
  /** The modules whose code has been sent to the present child. */
  private readonly sent: Set<string> = new Set();
  /** Settles once everything asked so far is done. */
  private queue: Promise<unknown> = Promise.resolve();

  /** When `signal` aborts, the question in hand fails at once, and so do the later ones. */
  constructor(
    private readonly signal: AbortSignal,
    private readonly sandbox?: Sandbox,
  ) {}

  ask<T>(question: Question): Promise<T> {
    const answer = this.queue.then(() => this.askNow(question));
    this.queue = answer.catch(() => undefined);
    return answer as Promise<T>;
  }

  /** Ends the process once the questions so far are answered. A later question starts another. */
  reset(): Promise<unknown> {
    this.queue = this.queue.then(() => this.kill());
    return this.queue;
  }

  private async askNow(question: Question): Promise<unknown> {
    this.signal.throwIfAborted();
    const stop = (): void => this.kill();
    this.signal.addEventListener("abort", stop);
    let outcome = await this.send(question).finally(() => this.signal.removeEventListener("abort", stop));
    this.signal.throwIfAborted();
    if ("signal" in outcome) {
      // Ctrl-C and service managers signal the child too. That is not the program's fault, so it gets a second try.
      this.kill();
      outcome = await this.send(question);
    }
    if ("signal" in outcome) throw new Error(`it ended its process (${outcome.signal})`);
    if ("error" in outcome) throw new Error(outcome.error);
    return outcome.value;
  }

  private send({ moduleCode, given }: Question): Promise<Outcome> {
    const child = this.child?.connected ? this.child : this.start();
    return new Promise((resolve) => {
      const finish = (outcome: Outcome): void => {
        clearTimeout(timer);
        child.off("message", finish).off("exit", onExit);
        resolve(outcome);
      };
      const onExit = (code: number | null, signal: string | null): void => {
        finish(signal ? { signal } : { error: `it ended its process (exit code ${code})` });
      };
      const timer = setTimeout(() => {
        finish({ error: `it did not answer within ${TIMEOUT_SECONDS} s` });
        this.kill();
      }, TIMEOUT_SECONDS * 1000);
      child.on("message", finish).on("exit", onExit);

      // The child keeps the code that it has been sent.
      const isSent = this.sent.has(moduleCode.file);
      const compiled = isSent && moduleCode.compiled ? { ...moduleCode.compiled, files: {} } : moduleCode.compiled;
      child.send({ moduleCode: { ...moduleCode, compiled }, given } satisfies Question);
      this.sent.add(moduleCode.file);
    });
  }

  private start(): ChildProcess {
    const main = built("programs/loader/inspector-main.js");
    const child = spawn(...commandIn(this.sandbox, "/", [process.execPath, main]), {
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      env: { PATH: process.env.PATH },
    });
    // A message that cannot be sent shows up as the child's exit, or as the timeout.
    child.on("error", () => undefined);
    // The child is killed at exit, since one that is stuck in a program's loop would not notice that its parent is
    // gone.
    const kill = (): boolean => child.kill("SIGKILL");
    process.once("exit", kill);
    child.once("exit", () => process.off("exit", kill));
    this.sent.clear();
    this.child = child;
    return child;
  }

  private kill(): void {
    this.child?.kill("SIGKILL");
    this.child = undefined;
  }
}
