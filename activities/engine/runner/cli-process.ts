import { execFileSync, spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { closeSync, constants, openSync } from "node:fs";
import { Socket } from "node:net";
import type { Workspace } from "../workspace.js";

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

/**
 * The Pulumi CLI, held at a gate. Its pid goes into the claim before it can take a lock, so every lock of ours has a
 * record to be matched with.
 */
export class CliProcess {
  readonly child: ChildProcessWithoutNullStreams;
  readonly exit: Promise<Exit>;

  constructor(pulumi: string, args: string[], { cwd, env }: Workspace) {
    this.child = spawn("/bin/sh", ["-c", 'read -r _ && exec "$@" </dev/null', "sh", pulumi, ...args], { cwd, env });
    this.child.stdin.on("error", () => undefined);
    this.exit = new Promise((resolve) => {
      this.child
        .on("exit", (code, signal) => resolve({ code, signal }))
        .on("error", () => resolve({ code: 127, signal: null }));
    });
  }

  open(): void {
    this.child.stdin.end("\n");
  }
}

/**
 * A named pipe for the engine's event log. Events arrive as they happen, and none touches the disk: a language host's
 * debug events hold secrets in the clear. The stream ends after `close`, once the engine is gone.
 */
export function openEventPipe(path: string): { stream: Socket; close: () => void } {
  execFileSync("mkfifo", ["-m", "600", path]);
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  const keepOpen = openSync(path, constants.O_WRONLY);
  return {
    stream: new Socket({ fd, readable: true, writable: false }).setEncoding("utf8"),
    close: () => closeSync(keepOpen),
  };
}
