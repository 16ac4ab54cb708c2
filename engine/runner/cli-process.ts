import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { constants } from "node:os";
import type { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import type { Workspace } from "../workspace.js";
import { sendOptions, waitingCommand } from "./waiting-sandbox.js";

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

/**
 * A shell waits for one line of input, enters the working directory, which need not exist before that, and then
 * becomes the command, with the line's words as further arguments. The command keeps the shell's pid.
 */
const WAIT_THEN_EXEC: string = 'read -r more && cd -P "$1" && shift && exec "$@" $more </dev/null';
/** The code with which a shell reports a command that it could not start. */
const COULD_NOT_START: number = 127;
/** Bubblewrap reports a command that a signal has ended by this plus the signal's number. */
const SIGNALLED: number = 128;
/** Bubblewrap tells the pid of its command on this stream. */
const INFO_FD: number = 3;

/** The pid that the CLI sees as its own in a sandbox, and so writes into its locks. */
export const SANDBOXED_PID: number = 1;

/**
 * The Pulumi CLI's process. It has a pid from the beginning, but does nothing until `start` is called. The pid is
 * stored in between, so every lock that the CLI takes can later be matched with a run on record.
 */
export class CliProcess {
  readonly child: ChildProcessWithoutNullStreams;
  readonly exit: Promise<Exit>;
  /** In a sandbox, `child` is bubblewrap, and this is the CLI itself. */
  private innerPid: number | undefined;

  constructor(command: string[], { cwd, env }: Workspace, bwrap: string | undefined) {
    const stdio = Array<"pipe">(bwrap ? 5 : 3).fill("pipe");
    const args = ["-c", WAIT_THEN_EXEC, "sh", cwd, ...waitingCommand(bwrap, command)];
    this.child = spawn("/bin/sh", args, { cwd: "/", env, stdio });
    // Writing fails if the process is already gone, which `exit` reports.
    this.child.stdin.on("error", () => undefined);
    this.exit = new Promise((resolve) => {
      this.child.on("exit", (code, signal) => resolve(bwrap ? unwrapped({ code, signal }) : { code, signal }));
      this.child.on("error", () => resolve({ code: COULD_NOT_START, signal: null }));
    });
  }

  /** `moreArgs` hold no spaces. */
  start(moreArgs: string[], sandboxOptions?: string[]): void {
    if (sandboxOptions) {
      sendOptions(this.child, [...sandboxOptions, "--info-fd", String(INFO_FD)]);
      json(this.child.stdio[INFO_FD] as Readable).then(
        (info) => (this.innerPid = (info as Record<string, number>)["child-pid"]),
        // Bubblewrap has failed, which `exit` reports.
        () => undefined,
      );
    }
    this.child.stdin.end(`${moreArgs.join(" ")}\n`);
  }

  /** Has the process exit without running the command. */
  abandon(): void {
    this.child.stdin.end();
  }

  /** Bubblewrap passes no signal on: it dies of it, and takes the CLI with it. */
  interrupt(): void {
    const { pid, exitCode, signalCode } = this.child;
    if (pid === undefined || exitCode !== null || signalCode !== null) return;
    try {
      process.kill(this.innerPid ?? pid, "SIGINT");
    } catch {
      // It has just exited.
    }
  }
}

function unwrapped(exit: Exit): Exit {
  const signals = Object.entries(constants.signals) as [NodeJS.Signals, number][];
  const [signal] = signals.find(([, number]) => SIGNALLED + number === exit.code) ?? [];
  return signal ? { code: null, signal } : exit;
}
