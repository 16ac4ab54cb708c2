// What differs when a run is of a user's own command, and not of Pulumi.
import type { RunResult } from "../../model/runs/run.js";
import { printable } from "../../model/text/printable.js";
import { asInRepository } from "../events/failures.js";
import type { ProcessEnding } from "./result.js";
import type { RunStore } from "./run-store.js";

/** The signals with which a host that shuts down, or is out of memory, ends a process. */
const signalsOfHost: (string | null)[] = ["SIGKILL", "SIGTERM", "SIGHUP", "SIGINT"];
const LAST_LINES = 10;
const LONGEST_LAST_LINES = 1500;

/**
 * The reason for a stop decides before the exit code does, since a command that is told to stop may exit with 0 and
 * leave its work half done. `printed` is the masked end of its output.
 */
export function commandResultOf(ending: ProcessEnding, printed: string): RunResult {
  const { exit, stopReason, workspaceError, codeFolders } = ending;
  // A command takes no lock of the stack's, and writes no state.
  const clean = true;
  if (stopReason === "request") return { outcome: "stopped", clean };
  if (workspaceError) return { outcome: "failed", clean, error: workspaceError, beforeEngine: true };
  const timedOut = stopReason === "timeout";
  if (stopReason === "outage" || (!timedOut && signalsOfHost.includes(exit.signal))) return { outcome: "lost", clean };
  const lastLines = lastLinesOf(asInRepository(printed, codeFolders));
  const command = { exitCode: exit.code, signal: exit.signal, timedOut, lastLines };
  return { outcome: exit.code === 0 && !timedOut ? "succeeded" : "failed", clean, command };
}

/** The frames of a stack trace are left out, since they would push out the error's message. */
function lastLinesOf(printed: string): string {
  const lines = printed.split(/[\r\n]+/).filter((line) => line.trim() !== "" && !/^\s+at /.test(line));
  return printable(lines.slice(-LAST_LINES).join("\n").slice(-LONGEST_LAST_LINES));
}

/**
 * Takes the store's place for a job that is not recorded. Its result goes only to the worker, so it is ended as soon
 * as that worker disconnects or dies.
 */
export const unrecordedStore: RunStore = {
  claim: () => Promise.resolve("claimed"),
  renew: () => Promise.resolve(true),
  readStop: () => Promise.resolve(process.connected ? null : "force"),
  writeBatch: () => Promise.resolve(),
  end: () => Promise.resolve(),
  serveState: () => Promise.reject(new Error("A run that is not recorded cannot use the state.")),
};
