// A process must exist before its run is claimed, and its workspace is made only after that. So the sandbox's launcher
// is started at once, and waits on a pipe to be told what the command may do. If it is told nothing, it exits.
import type { ChildProcess } from "node:child_process";
import type { Writable } from "node:stream";
import { ADMISSION_FD, WAIT, type Admission } from "../../programs/sandbox/sandbox.js";

/** The process needs a pipe as its fifth stream. */
export function waitingCommand(launcher: string[] | undefined, command: string[]): string[] {
  return launcher ? [...launcher, WAIT, ...command] : command;
}

/** Without an admission, the process exits. */
export function admit(child: ChildProcess, admission?: Admission): void {
  const pipe = child.stdio[ADMISSION_FD] as Writable;
  // Writing fails if the process is already gone, which its exit reports.
  pipe.on("error", () => undefined).end(admission ? JSON.stringify(admission) : "");
}
