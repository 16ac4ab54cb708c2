import { createHash } from "node:crypto";
import type { ResourceDiff } from "../../model/deployment.js";
import { differences } from "../../model/diff.js";
import type { Json, JsonObject } from "../../model/json.js";
import { MASK, type Masker } from "../../model/mask.js";
import { parseUrn } from "../../model/names.js";

interface ResourceState {
  custom?: boolean;
  parent?: string;
  provider?: string;
  inputs?: JsonObject;
  outputs?: JsonObject;
}

/** The part of an engine event's `metadata` that Stackyard reads. */
export interface StepMetadata {
  op: string;
  urn: string;
  old?: ResourceState | null;
  new?: ResourceState | null;
  /** The properties that differ, and those that force a replacement. */
  diffs?: string[] | null;
  keys?: string[] | null;
}

const UNKNOWN: string = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
const LONGEST_VALUE: number = 4096;

/** A preview compares inputs, and a drift check compares what the provider reads with what the state has. */
export function diffOf(step: StepMetadata, side: "inputs" | "outputs", masker: Masker): ResourceDiff {
  const op = step.op === "delete-replaced" ? "delete" : step.op;
  const [before, after] = [step.old, step.new].map((state) => masker.json(state?.[side] ?? {}));
  const changed = op === "delete" ? [] : differences(before, after);
  const top = (path: string): string => path.split(/[.[]/)[0] ?? "";
  // The engine knows of changes that masking hides.
  for (const key of step.diffs ?? []) {
    if (!changed.some(({ path }) => top(path) === top(key))) {
      const hidden = JSON.stringify((after as JsonObject)[top(key)] ?? null).includes(MASK);
      changed.push({ path: masker.text(key), ...(hidden && { before: MASK, after: MASK }) });
    }
  }
  const urn = masker.text(step.urn);
  return {
    ...{ urn, ...parseUrn(urn), op, destructive: op === "delete" || op === "replace" },
    properties: changed.map(({ path, before, after }) => ({
      ...{ path, before: shown(before), after: shown(after) },
      replaces: (step.keys ?? []).some((key) => top(key) === top(path)),
    })),
  };
}

/** A long value is cut, and keeps a hash so that a change in the rest still changes the approval's digest. */
function shown(value: Json | undefined): Json | undefined {
  if (value === undefined) return undefined;
  const text = JSON.stringify(value).replaceAll(UNKNOWN, "[unknown]");
  if (text.length <= LONGEST_VALUE) return JSON.parse(text) as Json;
  const hash = createHash("sha256").update(text).digest("hex").slice(0, 16);
  return `${(typeof value === "string" ? value : text).slice(0, 500)}… (cut; sha256 ${hash})`;
}
