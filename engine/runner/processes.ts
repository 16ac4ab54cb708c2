// Finds and kills a run's processes. Providers have process groups of their own and outlive a killed engine, so neither
// a group nor a parent's pid reaches them all. But each descendant inherits two things from the runner: its session,
// and a marker in its environment. Linux shows both in /proc. On macOS, `ps` shows the marker.
//
// The runner and its watchdog bundle this file, so it runs `ps` without execa, which would slow their start.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { ProcessId } from "../../model/runs/run.js";

/** The name of the environment variable that holds the marker. */
export const MARKER = "STACKYARD_RUN";

/** The pause between two rounds of kills starts short, since nearly every process dies at once, and then doubles. */
const FIRST_PAUSE_MS = 5;
const LONGEST_PAUSE_MS = 250;
const KILL_ROUNDS = 25;
/** `ps -E` prints the environment of every process. */
const LARGEST_PS_OUTPUT = 256 * 1024 * 1024;

/** Positions in /proc/<pid>/stat, counted from the field after the command's name. See proc(5). */
const STAT_FIELDS = { state: 0, session: 3, startTime: 19 } as const;

const isLinux = process.platform === "linux";

interface ProcessStatus {
  /** Known only on Linux. */
  session?: number;
  start: string;
}

export function newMarker(): string {
  return randomBytes(8).toString("hex");
}

export function thisProcess(): ProcessId {
  return { pid: process.pid, start: statusOf(process.pid)?.start ?? "" };
}

export function isAlive({ pid, start }: ProcessId): boolean {
  return statusOf(pid)?.start === start;
}

/** Two pids can be compared only under the same boot of the kernel and, in a container, in the same pid namespace. */
export function bootId(): string {
  if (!isLinux) return ps("-o", "lstart=", "-p", "1");
  return `${readProc("sys/kernel/random/boot_id").trim()} ${statusOf(1)?.start}`;
}

/**
 * Kills every process that has the marker or is in the leader's session, except the caller, and returns when they are
 * gone. After about five seconds it gives up, and returns the pids of those that are left: one may belong to another
 * user, or hang in a call to a disk. They may still act, so their run must not be recorded as over.
 */
export async function killTree(marker: string, leader?: ProcessId): Promise<number[]> {
  const variable = `${MARKER}=${marker}`;
  for (let round = 0; ; round++) {
    const tree = isLinux ? findInProc(variable, leader) : findWithPs(variable);
    const pids = tree.filter((pid) => pid !== process.pid);
    if (pids.length === 0 || round === KILL_ROUNDS) return pids;
    // All are stopped before any is killed. An engine that saw its provider die would drop that one's pending creates.
    for (const pid of pids) tryToSignal(pid, "SIGSTOP");
    for (const pid of pids) tryToSignal(pid, "SIGKILL");
    await sleep(Math.min(FIRST_PAUSE_MS * 2 ** round, LONGEST_PAUSE_MS));
  }
}

function tryToSignal(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has just exited, or it is another user's. The next round shows which.
  }
}

function findInProc(variable: string, leader: ProcessId | undefined): number[] {
  const session = leader && sessionOf(leader);
  const pids = readdirSync("/proc").map(Number).filter(Number.isInteger);
  return pids.filter((pid) => {
    const status = statusOf(pid);
    if (!status) return false;
    // A process that is older than the leader is no descendant, so its environment need not be read.
    if (leader && Number(status.start) < Number(leader.start)) return false;
    return status.session === session || readProc(`${pid}/environ`).includes(`${variable}\0`);
  });
}

/** A session's ID is its leader's pid. If another process has that pid by now, the session is no longer ours. */
function sessionOf(leader: ProcessId): number | undefined {
  const holder = statusOf(leader.pid);
  const pidWasReused = holder !== undefined && holder.start !== leader.start;
  return pidWasReused ? undefined : leader.pid;
}

function findWithPs(variable: string): number[] {
  const lines = ps("-axEww", "-o", "pid=,command=").split("\n");
  return lines.filter((line) => line.includes(variable)).map((line) => parseInt(line, 10));
}

/** Undefined for a process that is gone. A zombie counts as gone, since it can do nothing more. */
function statusOf(pid: number): ProcessStatus | undefined {
  return isLinux ? statusFromProc(pid) : statusFromPs(pid);
}

function statusFromProc(pid: number): ProcessStatus | undefined {
  const stat = readProc(`${pid}/stat`);
  if (stat === "") return undefined;
  // The command's name is in parentheses, and may itself hold spaces and parentheses.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (fields[STAT_FIELDS.state] === "Z") return undefined;
  return { session: Number(fields[STAT_FIELDS.session]), start: fields[STAT_FIELDS.startTime] ?? "" };
}

function statusFromPs(pid: number): ProcessStatus | undefined {
  const [state = "", ...startTime] = ps("-o", "stat=,lstart=", "-p", String(pid)).split(/\s+/);
  if (startTime.length === 0 || state.startsWith("Z")) return undefined;
  // The start time becomes part of a folder's name, so only its letters and digits are kept.
  return { start: startTime.join("").replace(/\W/g, "") };
}

/** Empty if the process is gone, or belongs to another user. */
function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "latin1");
  } catch {
    return "";
  }
}

/** Empty if no process matches, which `ps` reports as a failure. */
function ps(...args: string[]): string {
  const env = { PATH: "/bin:/usr/bin" };
  try {
    return execFileSync("ps", args, { encoding: "utf8", maxBuffer: LARGEST_PS_OUTPUT, env }).trim();
  } catch {
    return "";
  }
}
