import type { RunProcesses } from "../../model/run.js";
import { fromJson, type RunRow } from "../../store/tables.js";

export interface Lock {
  user: string;
  hostname: string;
  pid: number;
  time: string;
}

/**
 * Reads the holders from the CLI's refusal, the one view of locks that every self-managed backend gives.
 * Undefined when it does not name them all.
 */
export function parseLocks(message: string): Lock[] | undefined {
  const locks = [...message.matchAll(/created by (.*)@(\S*) \(pid (\d+)\) at (\S+)/g)].map(
    ([, user = "", hostname = "", pid, time = ""]) => ({ user, hostname, pid: Number(pid), time }),
  );
  return locks.length === Number(/locked by (\d+) lock/.exec(message)?.[1]) ? locks : undefined;
}

/** Whether this run, which has ended, took the lock: the same host and pid, at a time when it ran. */
export function tookLock(run: RunRow, lock: Lock): boolean {
  const { hostname, enginePid, startedAt } = fromJson<RunProcesses>(run.processes);
  if (run.exited_at === null || hostname !== lock.hostname || enginePid !== lock.pid) return false;
  // The lock's time is cut to the second.
  const age = Date.parse(lock.time) - startedAt;
  return age > -1000 && age <= run.exited_at - run.started_at + 1000;
}

export const describeLock = ({ user, hostname, pid, time }: Lock): string =>
  `${user}@${hostname} (pid ${pid}) since ${time}`;
