import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "./until.js";

export const root = join(import.meta.dirname, "..", "..");
/** TEST_STACKYARD has the tests run an installed package in place of this checkout. */
const cliPath = process.env.TEST_STACKYARD ?? join(root, "dist", "cli", "main.js");
/**
 * A test's API or worker lives for seconds, which is too short for V8's optimising compiler to pay for itself, or for a
 * small heap to be worth its collections. These flags save about a fifth of the CPU time of its start.
 */
const shortLivedFlags = ["--no-opt", "--min-semi-space-size=16", "--initial-old-space-size=256"];
/** The benchmarks share this code, and must run Node as users do. */
export const node = [process.execPath, ...(process.env.VITEST ? shortLivedFlags : [])];
/** A test's `pulumi` lives for half a second, and by default spends a quarter of that collecting garbage. */
export const shortLivedVariables = process.env.VITEST ? { GOGC: "400" } : {};
export const providersBin = join(root, "test", "support", "providers", "bin");

export interface Place {
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/** A long-running `stackyard` command. */
export class Service {
  readonly child: ChildProcess;
  readonly exited: Promise<number | null>;
  output = "";

  constructor(args: string[], place: Place, command = [...node, cliPath]) {
    this.child = spawn(command[0]!, [...command.slice(1), ...args], { ...place, stdio: ["ignore", "pipe", "pipe"] });
    for (const stream of [this.child.stdout, this.child.stderr]) stream?.on("data", (text) => (this.output += text));
    this.exited = once(this.child, "exit").then(([code]) => code);
  }

  get running() {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  async says(text: string) {
    await until(() => this.output.includes(text) || !this.running, `"${text}"`);
    if (!this.output.includes(text)) throw new Error(`It ended without saying "${text}":\n${this.output}`);
    return this;
  }

  async kill(signal: NodeJS.Signals = "SIGKILL") {
    this.child.kill(signal);
    return this.exited;
  }
}

/** Runs a `stackyard` command to its end. */
export async function runCli(args: string[], place: Place & { stdin?: string | Buffer }, command = [...node, cliPath]) {
  const child = spawn(command[0]!, [...command.slice(1), ...args], { cwd: place.cwd, env: place.env });
  let [stdout, stderr] = ["", ""];
  child.stdout.setEncoding("utf8").on("data", (text) => (stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (stderr += text));
  child.stdin.on("error", () => {}).end(place.stdin);
  const [code] = await once(child, "close");
  return { code: code as number, stdout, stderr };
}

function read(path: string) {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

export const isRunning = (pid: number) => /\) [^Z]/.test(read(`/proc/${pid}/stat`));

export const isStopped = (pid: number) => /\) T/.test(read(`/proc/${pid}/stat`));

/** The live processes that a test started, known by its own temporary folder in their arguments or environment. */
export function processesUnder(dir: string) {
  return readdirSync("/proc")
    .map(Number)
    .filter((pid) => pid && pid !== process.pid && isRunning(pid))
    .map((pid) => ({
      pid,
      command: read(`/proc/${pid}/cmdline`).replaceAll("\0", " "),
      env: read(`/proc/${pid}/environ`),
    }))
    .filter(({ command, env }) => command.includes(dir) || env.includes(dir));
}

export function signalAll(pids: number[], signal: NodeJS.Signals) {
  for (const pid of pids) {
    try {
      process.kill(pid, signal);
    } catch {
      // It has ended by itself.
    }
  }
}

export async function killAllUnder(dir: string) {
  await until(() => {
    const pids = processesUnder(dir).map(({ pid }) => pid);
    signalAll(pids, "SIGKILL");
    return pids.length === 0;
  });
}
