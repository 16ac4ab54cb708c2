// Finds a run's processes. Providers have process groups of their own and outlive a killed engine, so neither a group
// nor the parent's pid reaches them all. Each descendant inherits the runner's session, and a marker in its environment.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { ProcessId } from "../../model/run.js";

export const MARKER: string = "STACKYARD_RUN";

const linux: boolean = process.platform === "linux";

function read(path: string): string {
  try {
    return readFileSync(path, "latin1");
  } catch {
    return "";
  }
}

function ps(...args: string[]): string {
  try {
    return execFileSync("ps", args, { encoding: "utf8", maxBuffer: 2 ** 28, env: { PATH: "/bin:/usr/bin" } }).trim();
  } catch {
    return "";
  }
}

/** Undefined for a process that is gone. A zombie is gone: it can do nothing more. */
function statusOf(pid: number): { session: number; start: string } | undefined {
  if (!linux) {
    const [state = "Z", ...start] = ps("-o", "stat=,lstart=", "-p", String(pid)).split(/\s+/);
    return start.length === 0 || state.startsWith("Z")
      ? undefined
      : { session: 0, start: start.join("").replace(/\W/g, "") };
  }
  const text = read(`/proc/${pid}/stat`);
  const fields = text.slice(text.lastIndexOf(")") + 2).split(" ");
  return text === "" || fields[0] === "Z" ? undefined : { session: Number(fields[3]), start: fields[19] ?? "" };
}

export const thisProcess = (): ProcessId => ({ pid: process.pid, start: statusOf(process.pid)?.start ?? "" });
export const isAlive = ({ pid, start }: ProcessId): boolean => statusOf(pid)?.start === start;

/** Pids mean the same only under the same kernel boot and, in a container, the same pid namespace. */
export const bootId = (): string =>
  linux ? `${read("/proc/sys/kernel/random/boot_id").trim()} ${statusOf(1)?.start}` : ps("-o", "lstart=", "-p", "1");

function members(marker: string, leader?: ProcessId): number[] {
  const mark = `${MARKER}=${marker}`;
  if (!linux) {
    const lines = ps("-axEww", "-o", "pid=,command=").split("\n");
    return lines.filter((line) => line.includes(mark)).map((line) => parseInt(line, 10));
  }
  // Once another process has the leader's pid, the session with that number is no longer ours.
  const session = leader && (statusOf(leader.pid)?.start ?? leader.start) === leader.start ? leader.pid : -1;
  const pids = readdirSync("/proc").map(Number).filter(Number.isInteger);
  return pids.filter((pid) => {
    const status = statusOf(pid);
    if (!status || Number(status.start) < Number(leader?.start ?? 0)) return false;
    return status.session === session || read(`/proc/${pid}/environ`).includes(`${mark}\0`);
  });
}

/** Kills every process of a run but the caller, and returns when they are gone. */
export async function killTree(marker: string, leader?: ProcessId): Promise<void> {
  for (; ; await sleep(5)) {
    const pids = members(marker, leader).filter((pid) => pid !== process.pid);
    if (pids.length === 0) return;
    for (const pid of pids) {
      try {
        process.kill(pid, "SIGKILL");
      } catch {
        // It has just exited, or the next round finds it again.
      }
    }
  }
}
