// A process must exist before its run is claimed, and its workspace is made only after that. So bubblewrap is started at
// once, and waits for its options on a pipe. If it gets none, it has an empty file system and can start nothing.
import type { ChildProcess } from "node:child_process";
import type { Writable } from "node:stream";

const OPTIONS_FD: number = 4;

/** The process needs a pipe as its fifth stream. */
export function waitingCommand(bwrap: string | undefined, command: string[]): string[] {
  return bwrap ? [bwrap, "--args", String(OPTIONS_FD), "--", ...command] : command;
}

export function sendOptions(child: ChildProcess, options: string[]): void {
  const pipe = child.stdio[OPTIONS_FD] as Writable;
  // Writing fails if the process is already gone, which its exit reports.
  pipe.on("error", () => undefined).end(options.map((option) => `${option}\0`).join(""));
}
