import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import type { Workspace } from "../workspace.js";

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

/**
 * A shell waits for one line of input, enters the working directory, which need not exist before that, and then
 * becomes the command. The command keeps the shell's pid.
 */
const WAIT_THEN_EXEC: string = 'read -r _ && cd -P "$1" && shift && exec "$@" </dev/null';
/** The code with which a shell reports a command that it could not start. */
const COULD_NOT_START: number = 127;

/**
 * The Pulumi CLI's process. It has a pid from the beginning, but does nothing until `start` is called. The pid is
 * stored in between, so every lock that the CLI takes can later be matched with a run on record.
 */
export class CliProcess {
  readonly child: ChildProcessWithoutNullStreams;
  readonly exit: Promise<Exit>;

  constructor(pulumi: string, args: string[], { cwd, env }: Workspace) {
    this.child = spawn("/bin/sh", ["-c", WAIT_THEN_EXEC, "sh", cwd, pulumi, ...args], { cwd: "/", env });
    // Writing fails if the process is already gone, which `exit` reports.
    this.child.stdin.on("error", () => undefined);
    this.exit = new Promise((resolve) => {
      this.child.on("exit", (code, signal) => resolve({ code, signal }));
      this.child.on("error", () => resolve({ code: COULD_NOT_START, signal: null }));
    });
  }

  start(): void {
    this.child.stdin.end("\n");
  }

  /** Has the process exit without running the command. */
  abandon(): void {
    this.child.stdin.end();
  }
}
