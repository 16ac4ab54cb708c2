import type { RunResult } from "../../../model/run.js";
import type { EventReader } from "../events.js";
import { explain, isPassing, leftMess } from "../failures.js";
import type { StopReason } from "./brake.js";
import type { Exit } from "./cli-process.js";

export interface Ending {
  exit: Exit;
  reason: StopReason | undefined;
  reader: EventReader | undefined;
  program: string | undefined;
  stderr: string;
}

/** Judges a run that is over. The exit code decides: an engine that finished in spite of an interrupt succeeded. */
export function resultOf({ exit, reason, reader, program, stderr }: Ending): RunResult {
  const errors = reader?.errors ?? [];
  const unfinished = reader !== undefined && reader.started && (reader.inFlight.size > 0 || !reader.changes);
  const mess = leftMess([stderr, ...errors.map(({ message }) => message)].join("\n"));
  const common = {
    clean: !mess && exit.signal === null && (exit.code === 0 || !unfinished),
    changes: reader?.changes,
    cutOff: reader?.cutOff,
  };
  if (exit.code === 0) {
    const found = reader && { outputs: reader.outputs, diff: [...reader.diff.values()], resources: reader.done.size };
    return { ...common, ...found, outcome: "succeeded", kubernetes: reader?.kubernetes };
  }
  if (reason === "request") return { ...common, outcome: "stopped" };
  if (reason === "timeout") {
    const message =
      "The deployment reached its time limit, so the engine was stopped. `timeoutSeconds` raises the limit.";
    return { ...common, outcome: "failed", error: { code: "timeout", message, resources: [] } };
  }
  if (reason === "outage" || exit.signal !== null) return { ...common, outcome: "lost" };
  const error = explain({ errors, program, stderr, started: reader?.started ?? false });
  const causes = error.resources.length > 0 ? error.resources : [error];
  return { ...common, outcome: "failed", error, passing: causes.every(({ message }) => isPassing(message)) };
}
