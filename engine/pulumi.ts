// The Pulumi CLI, and the short commands that a worker runs by itself.
import { execa } from "execa";
import semver from "semver";
import { isErrorCode, messageOf, StackyardError } from "../model/errors.js";
import { limits } from "../model/limits.js";
import { Masker } from "../model/text/mask.js";
import type { State } from "../state/snapshot.js";
import { explain, isTemporary } from "./events/failures.js";
import { withWorkspace, type Layout, type Workspace } from "./workspace/workspace.js";

export interface Pulumi {
  path: string;
  version: string;
}

const OLDEST_VERSION = "3.125.0";
const VERSION_TIMEOUT_MS = 60_000;
const COMMAND_TIMEOUT_MS = 10 * 60_000;

/** An engine prints a provider's error on standard output, indented, and with any further lines below it. */
const errorDiagnostic = /^ {4}error: (.*(?:\n {4}(?!error: |warning: ).*)*)/gm;

/** Checks that the CLI runs and is new enough. */
export async function openPulumi(path: string): Promise<Pulumi> {
  const printed = await printedVersion(path);
  const version = semver.coerce(printed)?.version;
  if (version && semver.gte(version, OLDEST_VERSION)) return { path, version };
  const message = `The Pulumi CLI at ${path} is ${printed}. Install ${OLDEST_VERSION} or later.`;
  throw new StackyardError("tool_missing", message);
}

async function printedVersion(path: string): Promise<string> {
  const env = { PATH: process.env.PATH, HOME: process.env.HOME, PULUMI_SKIP_UPDATE_CHECK: "true" };
  try {
    const { stdout } = await execa(path, ["version"], { env, extendEnv: false, timeout: VERSION_TIMEOUT_MS });
    return stdout.trim();
  } catch (error) {
    throw new StackyardError("tool_missing", `The Pulumi CLI at ${path} does not run: ${messageOf(error)}`);
  }
}

/** Whether `refresh` and `destroy` can use a language host that the runner provides. */
export function acceptsOurHost({ version }: Pulumi): boolean {
  return semver.gte(version, "3.181.0");
}

/** Whether `refresh` and `destroy` can run the program. A module always needs our own host. */
export function canRunProgram(pulumi: Pulumi, isModule: boolean): boolean {
  return isModule ? acceptsOurHost(pulumi) : semver.gte(pulumi.version, "3.160.0");
}

export interface Shell {
  cwd: string;
  /** Runs `pulumi` with these arguments, and returns its output unmasked. A thrown error is masked. */
  run(args: string[], stdin?: string): Promise<string>;
}

interface ShellOptions {
  pulumi: Pick<Pulumi, "path">;
  workRoot: string;
  layout: Layout;
  sensitive: string[];
  /** The time limit of each command. The default is ten minutes. */
  timeoutMs?: number;
}

/**
 * Gives `work` a workspace in which to run Pulumi commands, and removes it afterwards. Use this only for commands that
 * take no lock, and so can safely die with the worker. All others go through a runner.
 */
export function withShell<T>(options: ShellOptions, work: (shell: Shell) => Promise<T>): Promise<T> {
  return withWorkspace(options.workRoot, options.layout, (workspace) =>
    work({ cwd: workspace.cwd, run: (args, stdin = "") => runCommand(options, workspace, args, stdin) }),
  );
}

/** Reads a state from any of Pulumi's own backends. The store's reader is state/read.ts. */
export async function exportStack(shell: Shell, stackName: string, showSecrets: boolean = false): Promise<State> {
  const json = await shell.run(["stack", "export", `--stack=${stackName}`, ...(showSecrets ? ["--show-secrets"] : [])]);
  try {
    return JSON.parse(json) as State;
  } catch {
    // The parser's own message quotes its input, which may hold a secret.
    throw new StackyardError("engine_failed", "The stack's exported state is not JSON.");
  }
}

async function runCommand(
  options: ShellOptions,
  workspace: Workspace & { wrapper: string[] },
  args: string[],
  stdin: string,
): Promise<string> {
  const [file = "", ...leading] = [...workspace.wrapper, options.pulumi.path, "--non-interactive", "--color", "never"];
  const result = await execa(file, [...leading, ...args], {
    cwd: workspace.cwd,
    env: workspace.env,
    extendEnv: false,
    input: stdin,
    // Detached, so that a Ctrl-C on the worker does not fail a deployment that the worker then waits for.
    detached: true,
    timeout: options.timeoutMs ?? COMMAND_TIMEOUT_MS,
    killSignal: "SIGKILL",
    maxBuffer: limits.readableStateBytes,
    stripFinalNewline: false,
    // execa's own error quotes the command's output, which is not masked.
    reject: false,
  });
  if (!result.failed) return result.stdout;

  const command = `\`pulumi ${args.slice(0, 2).join(" ")}\``;
  if (result.isMaxBuffer) throw new StackyardError("engine_failed", `${command} printed more than 500 MiB.`);
  if (result.isTerminated || result.timedOut) {
    throw new StackyardError("transient", `${command} was killed, or ran out of time.`);
  }
  if (result.exitCode === undefined) throw new Error(`${command} could not be started (${result.code}).`);
  const masker = new Masker(options.sensitive);
  throw errorOf(masker.text(result.stdout), masker.text(result.stderr));
}

function errorOf(stdout: string, stderr: string): StackyardError {
  const errors = [...stdout.matchAll(errorDiagnostic)].map(([, message = ""]) => ({ message }));
  const { code, message } = explain({ errors, stderr, started: errors.length > 0 });
  if (isTemporary(message)) return new StackyardError("transient", message);
  return new StackyardError(isErrorCode(code) ? code : "engine_failed", message);
}
