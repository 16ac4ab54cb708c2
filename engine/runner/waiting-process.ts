import { spawn, type ChildProcess } from "node:child_process";
import { isAbsolute } from "node:path";
import type { Admission } from "../../programs/sandbox/sandbox.js";
import type { Workspace } from "../workspace/workspace.js";
import { admit, SandboxLaunchers, type Channel } from "./admission.js";

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

/**
 * A shell waits for one line of input, enters the working directory, which need not exist before that, and then
 * becomes the command, with the line's words as further arguments. The command keeps the shell's pid.
 */
const WAIT_THEN_EXEC = 'read -r more && cd -P "$1" && shift && exec "$@" $more </dev/null';

/** A sandbox's launcher does not search the run's PATH, so a shell does that. It interprets none of the words. */
const SEARCH_PATH = ["/bin/sh", "-c", 'exec "$@"', "sh"];

/** The code with which a shell reports a command that it could not start. */
const COULD_NOT_START = 127;

/**
 * A process that has a pid from the beginning, but does nothing until `start` is called. The Pulumi CLI's pid is
 * stored in between, so every lock that the CLI takes can later be matched with a run on record.
 */
export class WaitingProcess {
  readonly child: ChildProcess;
  readonly exit: Promise<Exit>;

  /** In a sandbox, a launcher does the waiting. */
  constructor(
    private readonly command: string[],
    private readonly workspace: Workspace,
    launchers: SandboxLaunchers | undefined,
    channel: Channel = "ignore",
  ) {
    const { cwd, env } = workspace;
    this.child =
      launchers?.take(channel) ??
      spawn("/bin/sh", ["-c", WAIT_THEN_EXEC, "sh", cwd, ...command], {
        cwd: "/",
        env,
        stdio: ["pipe", "pipe", "pipe", channel],
      });
    // Writing fails if the process is already gone, which `exit` reports.
    this.child.stdin?.on("error", () => undefined);
    this.exit = new Promise((resolve) => {
      this.child.on("exit", (code, signal) => resolve({ code, signal }));
      this.child.on("error", () => resolve({ code: COULD_NOT_START, signal: null }));
    });
  }

  /** `moreArgs` must not contain spaces, since the shell splits them at spaces. */
  start(moreArgs: string[], admission: Admission | undefined): void {
    const { cwd, env } = this.workspace;
    const command = [...(isAbsolute(this.command[0] ?? "") ? [] : SEARCH_PATH), ...this.command, ...moreArgs];
    if (admission) admit(this.child, { ...admission, cwd, command, env: { ...env, PWD: cwd } });
    else this.child.stdin?.end(`${moreArgs.join(" ")}\n`);
  }

  /** Has the process exit without running the command. */
  abandon(): Promise<Exit> {
    if (this.child.stdin) this.child.stdin.end();
    else admit(this.child);
    return this.exit;
  }
}
