// Reads the form of a new rollout as a request.
import { parseWaves, type JsonObject, type RolloutRequest, type ShipRequest } from "stackyard/client";
import { fieldError, numberOf, textOf } from "../../form/form.js";
import { patchOf, valueOf } from "../../form/value-field.js";

const MINUTE_SECONDS = 60;

type Pace = Omit<ShipRequest, "from">;
type Work = Omit<RolloutRequest, keyof Pace>;

/** All that a dry run fixes. While this stays the same, the dry run still applies. */
export function workOf(data: FormData, stacks: string[] | undefined): Work {
  const operation = data.get("operation") as RolloutRequest["operation"];
  const scope = {
    selector: textOf(data, "selector"),
    project: textOf(data, "project"),
    program: textOf(data, "program"),
  };
  if (operation !== "up") return { operation, ...scope, stacks };
  const rollbackOnFailure = data.has("rollbackOnFailure") || undefined;
  if (data.has("stale")) return { operation, ...scope, stacks, rollbackOnFailure, stale: true };

  const removed = Object.fromEntries(valueOf<string[]>(data, "removed").map((name) => [name, null]));
  const set: JsonObject = { ...patchOf(data, "inputs"), ...removed };
  return {
    operation,
    ...scope,
    stacks,
    rollbackOnFailure,
    version: textOf(data, "version"),
    promote: data.has("promote") || undefined,
    set: Object.keys(set).length > 0 ? set : undefined,
    secrets: patchOf<Record<string, string>>(data, "secrets"),
  };
}

/** The server would say the same in the API's words. */
export function requireScope({ selector, project, program, version, stale, stacks }: Work): void {
  if (selector || project || program || version || stale || stacks) return;
  throw fieldError("selector", "Say which stacks you mean: choose a program, a project or labels.");
}

export function paceOf(data: FormData): Pace {
  const waves = textOf(data, "waves");
  return {
    waves: waves === undefined ? ["100%"] : parseWaves(waves),
    by: textOf(data, "by"),
    maxParallel: numberOf(data, "maxParallel"),
    maxFailures: numberOf(data, "maxFailures"),
    onFailure: data.get("operation") === "up" ? (textOf(data, "onFailure") as Pace["onFailure"]) : undefined,
    soakSeconds: (numberOf(data, "soakSeconds") ?? 0) * MINUTE_SECONDS,
    approveWaves: data.has("approveWaves"),
    message: textOf(data, "message"),
  };
}
