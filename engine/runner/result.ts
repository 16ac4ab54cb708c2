import type { Failure } from "../../model/deployments/deployment.js";
import { failure } from "../../model/deployments/status.js";
import { denialOf, mostSevere, type PolicyRecord } from "../../model/policies/violations.js";
import type { RunResult } from "../../model/runs/run.js";
import type { Served } from "../../state/server/server.js";
import { explain, isTemporary, reportsUncleanEnd } from "../events/failures.js";
import type { EventReader } from "../events/reader.js";
import type { StopReason } from "./stopper.js";
import type { Exit } from "./waiting-process.js";

/** How a run's process has ended, whether it was Pulumi or a user's command. */
export interface ProcessEnding {
  exit: Exit;
  /** Why the runner stopped the engine, if it did. */
  stopReason: StopReason | undefined;
  codeFolders?: string[];
  /** Why the workspace could not be made, so that the engine never started. */
  workspaceError?: Failure;
  /** Present if the state is in the store. */
  served?: Served;
}

/** All that is known of a run of Pulumi when its processes are gone. Its texts are masked. */
interface Ending extends ProcessEnding {
  reader: EventReader | undefined;
  programError: string | undefined;
  /** The end of the CLI's error output. */
  stderr: string;
}

const timeLimitReached = failure(
  "timeout",
  "The deployment reached its time limit, so the engine was stopped. If it needs longer, give it a higher limit.",
);

/** The exit code decides first: an engine that finished in spite of an interrupt has succeeded. */
export function resultOf(ending: Ending): RunResult {
  const { exit, stopReason, reader, programError, stderr } = ending;
  const clean = endedCleanly(ending);
  const common = {
    clean,
    creates: clean ? undefined : reader?.creates,
    changes: reader?.changes,
    cutOff: reader?.cutOffCreates,
    outputs: reader?.outputs,
    references: reader && [...reader.made.references],
    protects: reader?.protects,
    inRefresh: reader && !reader.isPastRefresh,
    policy: reader && policyRecordOf(reader, exit),
  };
  const refusal = ending.served?.failure;
  if (refusal?.code === "engine_lost") return { ...common, outcome: "lost" };
  // If the engine was stopped or killed, that is the cause, and not a write that was refused meanwhile.
  if (refusal && !stopReason && exit.signal === null) return { ...common, outcome: "failed", error: refusal };
  const objection = exit.code === 0 ? objectionTo(reader) : undefined;
  if (objection) return { ...common, outcome: "failed", error: objection };
  if (exit.code === 0) return { ...common, ...findingsOf(reader), outcome: "succeeded" };
  if (stopReason === "request") return { ...common, outcome: "stopped" };
  if (stopReason === "timeout") return { ...common, outcome: "failed", error: timeLimitReached };
  if (stopReason === "outage" || exit.signal !== null) return { ...common, outcome: "lost" };
  if (ending.workspaceError) {
    const passing = ending.workspaceError.code === "disk_full";
    return { ...common, outcome: "failed", error: ending.workspaceError, passing, beforeEngine: true };
  }

  const denial = denialOf(common.policy?.violations ?? []);
  if (denial) return { ...common, outcome: "failed", error: denial };

  const error = explain({
    errors: reader?.errors ?? [],
    program: programError,
    errorOutput: reader?.errorOutput,
    codeFolders: ending.codeFolders,
    stderr,
    started: reader?.started ?? false,
  });
  const causes = error.resources.length > 0 ? error.resources : [error];
  return { ...common, outcome: "failed", error, passing: causes.every(({ message }) => isTemporary(message)) };
}

function objectionTo(reader: EventReader | undefined): Failure | undefined {
  // Pulumi goes on when it cannot write its events, and a preview would then seem to have found no change.
  if (reader && !reader.hasSeenEvent)
    return failure("engine_failed", "The engine sent no events, so what it did is not known.");
  return reader?.checker?.failure;
}

/** Replaces a result that the store refuses, so that the deployment still ends and says why. */
export function refusedResult({ outcome, clean, cutOff }: RunResult, logFile: string): RunResult {
  const message =
    `The store refused the result of the engine's run, which was "${outcome}". ` +
    `The reason is in ${logFile} on the worker.`;
  return { outcome: "failed", clean, cutOff, error: failure("internal", message) };
}

/** Whether the engine ended by itself, and so left no lock and no pending operation. */
function endedCleanly({ exit, reader, stderr, served }: Ending): boolean {
  if (exit.signal !== null || served?.leftOpen) return false;
  const messages = (reader?.errors ?? []).map(({ message }) => message);
  if (reportsUncleanEnd([stderr, ...messages].join("\n"))) return false;
  if (exit.code === 0 || !reader?.started) return true;
  const sentSummary = reader.changes !== undefined;
  return sentSummary && reader.inFlight.size === 0;
}

function findingsOf(reader: EventReader | undefined): Partial<RunResult> {
  if (!reader) return {};
  const planned = [...reader.planned.values()];
  return {
    planned,
    inventory: reader.phase === "up" ? reader.made.inventory : undefined,
    inventoryChanged: reader.made.inventoryChanged,
    resources: reader.done.size,
    kubernetes: reader.kubernetes,
  };
}

/** A pack counts as checked only if the run got to its end. */
function policyRecordOf({ options, violations }: EventReader, exit: Exit): PolicyRecord {
  const checked = exit.code === 0 ? (options.packs ?? []).map(({ key }) => key) : [];
  return { checked, violations: mostSevere(violations) };
}
