// A run's process must exist before the run is claimed, but its workspace is made only after the claim. So the
// sandbox's launcher starts at once, and waits on a pipe for its admission: the command and the paths that it may use.
// If the pipe closes without one, the launcher exits.
import { spawn, type ChildProcess } from "node:child_process";
import type { Writable } from "node:stream";
import {
  ADMISSION_FD,
  SHARED_PORTS,
  WAIT,
  type Admission,
  type SandboxLauncher,
} from "../../programs/sandbox/sandbox.js";
import { workspaceSandbox, type Layout, type Workspace } from "../workspace/workspace.js";
import { MARKER } from "./processes.js";

export type Channel = "ipc" | "ignore";

/** Keeps launchers ready for a runner's next job, since each is a Node process that takes a while to start. */
export class SandboxLaunchers {
  private readonly ready: Map<Channel, ChildProcess> = new Map();

  private constructor(
    private readonly command: string[],
    private readonly portsRuleset: number | undefined,
  ) {}

  static async open({ command, closedPorts }: SandboxLauncher): Promise<SandboxLaunchers> {
    // This module loads only on Linux.
    const { portsRuleset } = await import("../../programs/sandbox/landlock.js");
    return new SandboxLaunchers(command, portsRuleset(closedPorts));
  }

  prepare(channel: Channel): void {
    this.ready.set(channel, this.take(channel));
  }

  take(channel: Channel): ChildProcess {
    const spare = this.ready.get(channel);
    this.ready.delete(channel);
    if (spare?.pid && spare.exitCode === null && spare.signalCode === null) return spare;
    const [file = "", ...args] = [...this.command, this.portsRuleset === undefined ? "[]" : SHARED_PORTS, WAIT];
    const launcher = spawn(file, args, {
      cwd: "/",
      // The tests find the processes that they have started by LOGNAME.
      env: { LOGNAME: process.env.LOGNAME, [MARKER]: process.env[MARKER] },
      stdio: ["ignore", "pipe", "pipe", channel, "pipe", this.portsRuleset ?? "ignore"],
    });
    // A failure to start must not crash the runner. It is reported to whoever takes this launcher.
    return launcher.on("error", () => undefined);
  }

  /** Call this after a run, whose end kills the ready launchers along with the runner's other processes. */
  forget(): void {
    this.ready.clear();
  }
}

/** Undefined if the layout has no sandbox. */
export function admissionTo(workDir: string, layout: Layout, { cwd }: Workspace): Admission | undefined {
  return layout.sandbox && { rules: workspaceSandbox(layout.sandbox, workDir, layout).rules, cwd };
}

/** Without an admission, the process exits. */
export function admit(child: ChildProcess, admission?: Admission): void {
  const pipe = child.stdio[ADMISSION_FD] as Writable;
  // Writing fails if the process is already gone, which its exit reports.
  pipe.on("error", () => undefined).end(admission ? JSON.stringify(admission) : "");
}
