import { execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import semver from "semver";
import { isErrorCode, messageOf, StackyardError } from "../../model/errors.js";
import { Masker } from "../../model/mask.js";
import { explain, isPassing } from "./failures.js";
import { killTree, thisProcess } from "./processes.js";
import { createWorkspace, removeWorkspace, workDirOf, type Layout, type Workspace } from "./workspace.js";

export interface Pulumi {
  path: string;
  version: string;
}

const OLDEST: string = "3.125.0";
const TIMEOUT_MS: number = 10 * 60_000;

export async function openPulumi(path: string): Promise<Pulumi> {
  const env = { PATH: process.env.PATH, HOME: process.env.HOME, PULUMI_SKIP_UPDATE_CHECK: "true" };
  const { stdout } = await promisify(execFile)(path, ["version"], { env, timeout: 60_000 }).catch((error: unknown) => {
    throw new StackyardError("tool_missing", `The Pulumi CLI at ${path} does not run: ${messageOf(error)}`);
  });
  const version = semver.coerce(stdout)?.version;
  if (version && semver.gte(version, OLDEST)) return { path, version };
  throw new StackyardError(
    "tool_missing",
    `The Pulumi CLI at ${path} is ${stdout.trim()}. Install ${OLDEST} or later.`,
  );
}

/** Whether `refresh` and `destroy` can run the program. */
export const canRunProgram = ({ version }: Pulumi, inline: boolean): boolean =>
  semver.gte(version, inline ? "3.181.0" : "3.160.0");

export interface Shell {
  cwd: string;
  /** Returns what the command printed, unmasked. Its error is masked. */
  run(args: string[], stdin?: string): Promise<string>;
}

/** For commands that take no lock, and so can safely die with the worker. All others go through a runner. */
export async function withShell<T>(
  place: { pulumi: Pulumi; workRoot: string; layout: Layout; sensitive: string[]; timeoutMs?: number },
  work: (shell: Shell) => Promise<T>,
): Promise<T> {
  const marker = randomBytes(8).toString("hex");
  const dir = workDirOf(place.workRoot, thisProcess(), marker);
  try {
    const workspace = await createWorkspace(dir, marker, place.layout);
    const masker = new Masker(place.sensitive);
    return await work({
      cwd: workspace.cwd,
      run: (args, stdin) =>
        execute(place.pulumi, args, stdin, { ...workspace, timeout: place.timeoutMs ?? TIMEOUT_MS }, masker),
    });
  } finally {
    await killTree(marker);
    await removeWorkspace(dir);
  }
}

async function execute(
  pulumi: Pulumi,
  args: string[],
  stdin: string | undefined,
  workspace: Workspace & { timeout: number },
  masker: Masker,
): Promise<string> {
  // Detached, so that a Ctrl-C meant for the worker does not fail the deployment that the worker then waits for.
  const options = { ...workspace, detached: true, killSignal: "SIGKILL" as const };
  const child = spawn(pulumi.path, ["--non-interactive", "--color", "never", ...args], options);
  child.stdin.on("error", () => undefined).end(stdin);
  const exit = new Promise<number | null>((resolve, reject) => child.on("error", reject).on("exit", resolve));
  const [stdout, stderr, code] = await Promise.all([text(child.stdout), text(child.stderr), exit]);
  if (code === 0) return stdout;
  if (code === null)
    throw new StackyardError("transient", `\`pulumi ${args.slice(0, 2).join(" ")}\` was killed, or ran out of time.`);
  const failure = explain({ errors: [], stderr: masker.text(stderr), started: false });
  throw new StackyardError(
    isPassing(failure.message) ? "transient" : isErrorCode(failure.code) ? failure.code : "engine_failed",
    failure.message,
  );
}
