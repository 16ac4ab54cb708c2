// The runner's handles on its program hosts, the processes in `engine/host/`.
import { spawn, type ChildProcess } from "node:child_process";
import { resolve } from "node:path";
import { built } from "../../programs/installation.js";
import type { Admission } from "../../programs/sandbox/sandbox.js";
import type { HostPlan } from "../host/plan.js";
import type { HostMessage, HostStart, ModuleJob, ProjectJob, ProjectOrder, ProjectRun, RunRequest } from "../job.js";
import type { Workspace } from "../workspace/workspace.js";
import { admit, SandboxLaunchers } from "./admission.js";
import { WaitingProcess, type Exit } from "./waiting-process.js";

export abstract class ProgramHost {
  abstract readonly child: ChildProcess;
  /** Resolves when the host is gone and its last message has been read. */
  abstract readonly disconnected: Promise<unknown>;
  /** Why the program did not finish, if it did not. It is not masked. */
  failure: string | undefined;
  /** The program threw an error of its own, which is not in its output. */
  threwOwnError: boolean = false;
  /** The program has reported its end, or the runner has killed the host. Its exit is then no failure. */
  protected exitExpected: boolean = false;

  /** Has the host load its SDKs. Call this once it has a workspace, which need not be the run's yet. */
  abstract start(admission: Admission | undefined): void;
  /** Gives the host its job. Call this once the run's workspace exists. */
  abstract assign(program: ModuleJob | ProjectJob, workspace: Workspace): void;
  /** Resolves with whether the program is complete. */
  abstract run(request: RunRequest): Promise<boolean>;

  kill(): void {
    this.exitExpected = true;
    this.child.kill("SIGKILL");
  }
}

const projectMains = { node: "project-main.cjs", python: "python-main.py" };

const hostFile = (name: string): string => built(`engine/host/${name}`);

/** The host does not touch the workspace until `start` is called. */
export function newHost(
  program: HostPlan["program"],
  workspace: Workspace,
  launchers: SandboxLaunchers | undefined,
): ProgramHost {
  return program.kind === "module" ? new ModuleHost(launchers) : new ProjectHost(program, workspace, launchers);
}

function describeExit({ code, signal }: Exit): string {
  return signal ? `was ended by ${signal}` : `exited with code ${code}`;
}

export class ModuleHost extends ProgramHost {
  readonly child: ChildProcess;
  readonly disconnected: Promise<unknown>;
  /** Rejects if the host dies before it has loaded the SDK. */
  readonly ready: Promise<void>;
  private readonly isComplete: Promise<boolean>;

  /** In a sandbox, the process loads nothing until `start` sends its admission. */
  constructor(launchers: SandboxLaunchers | undefined) {
    super();
    const child =
      launchers?.take("ipc") ??
      spawn(process.execPath, [hostFile("main.js")], { stdio: ["ignore", "pipe", "pipe", "ipc"] });
    this.child = child;
    this.disconnected = new Promise((resolve) => child.on("disconnect", resolve));

    this.ready = new Promise((resolve, reject) => {
      child.once("message", () => resolve()).on("error", reject);
      child.on("exit", (code, signal) => reject(new Error(`the program host ${describeExit({ code, signal })}`)));
    });
    // A spare host can die while nobody awaits it. That must not end the runner.
    this.ready.catch(() => undefined);

    this.isComplete = new Promise((resolve) => {
      child.on("message", (message: HostMessage) => {
        if ("ready" in message) return;
        this.exitExpected = true;
        if ("failure" in message) this.failure ??= message.failure;
        if ("failure" in message) this.threwOwnError = !message.causedByEngine;
        resolve("done" in message);
      });
      child.on("exit", (code, signal) => {
        if (!this.exitExpected)
          this.failure ??= `The program ${describeExit({ code, signal })} before it had finished.`;
        resolve(false);
      });
    });
  }

  start(admission: Admission | undefined): void {
    const env = process.env as Record<string, string>;
    if (admission) admit(this.child, { ...admission, env, command: [process.execPath, hostFile("main.js")] });
  }

  assign(program: ModuleJob, workspace: Workspace): void {
    this.child.send({ ...program, ...workspace } satisfies HostStart, () => undefined);
  }

  run(request: RunRequest): Promise<boolean> {
    this.child.send(request, () => undefined);
    return this.isComplete;
  }
}

/** The host of a Node or Python project. Its exit code says how the program ended, as under Pulumi's own host. */
export class ProjectHost extends ProgramHost {
  readonly child: ChildProcess;
  readonly disconnected: Promise<unknown>;
  private readonly process: WaitingProcess;
  private readonly isComplete: Promise<boolean>;

  constructor(
    private readonly program: ProjectJob,
    private workspace: Workspace,
    launchers: SandboxLaunchers | undefined,
  ) {
    super();
    const cwd = resolve(workspace.cwd, program.folder);
    const [runtime = "", ...options] = program.command;
    const command = [resolve(workspace.cwd, runtime), ...options, hostFile(projectMains[program.kind])];
    this.process = new WaitingProcess(command, { ...workspace, cwd }, launchers, "ipc");
    this.child = this.process.child;
    // With `nodeargs` such as `--version`, Node exits with 0 without having run the program.
    let hasStarted = false;
    this.child.once("message", () => (hasStarted = true));
    this.isComplete = this.process.exit.then((exit) => {
      const isComplete = hasStarted && exit.code === 0;
      if (!isComplete && !this.exitExpected)
        this.failure = `The program ${describeExit(exit)}${hasStarted ? "" : " before it had started"}.`;
      return isComplete;
    });
    this.disconnected = this.isComplete;
  }

  start(admission: Admission | undefined): void {
    this.process.start([], admission);
    this.child.send({ start: this.program } satisfies ProjectOrder, () => undefined);
  }

  assign(_program: ProjectJob, workspace: Workspace): void {
    this.workspace = workspace;
  }

  run(request: RunRequest): Promise<boolean> {
    const { cwd: rootFolder, env } = this.workspace;
    const cwd = resolve(rootFolder, this.program.folder);
    this.child.send({ request, rootFolder, cwd, env: { ...env, PWD: cwd } } satisfies ProjectRun, () => undefined);
    return this.isComplete;
  }
}
