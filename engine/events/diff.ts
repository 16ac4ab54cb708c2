// Turns a step of the engine into the diff of one resource.
import { omitBy } from "es-toolkit";
import { createHash } from "node:crypto";
import { UNKNOWN, type ResourceChange } from "../../model/deployments/changes.js";
import type { ResourceDiff } from "../../model/deployments/deployment.js";
import { differences } from "../../model/deployments/diff.js";
import type { Json, JsonObject } from "../../model/json.js";
import { parseUrn } from "../../model/names.js";
import type { Difference } from "../../model/stacks/comparison.js";
import { holdsMask, MASK, type Masker } from "../../model/text/mask.js";
import { printable, startOf } from "../../model/text/printable.js";

interface ResourceState {
  /** False for a component, which has no provider. */
  custom?: boolean;
  id?: string;
  protect?: boolean;
  retainOnDelete?: boolean;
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
  /** The properties that differ. */
  diffs?: string[] | null;
  /** The properties that force a replacement. */
  keys?: string[] | null;
}

/** What the engine puts in place of a value that a preview cannot know. */
const ENGINE_UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
const LONGEST_VALUE = 4096;
const KEPT_OF_LONG_VALUE = 500;
const HASH_DIGITS = 16;

export function changeOf(step: StepMetadata, side: "inputs" | "outputs", masker: Masker): ResourceChange {
  const whole = (inputs: JsonObject = {}): JsonObject => {
    // Keys that start with two underscores are a provider's private data. A dynamic provider keeps all its code there.
    const own = omitBy(inputs ?? {}, (_value, key) => String(key).startsWith("__")) as JsonObject;
    return JSON.parse(JSON.stringify(masker.json(own)).replaceAll(ENGINE_UNKNOWN, UNKNOWN)) as JsonObject;
  };
  const diff = diffOf(step, side, masker);
  const inputs = diff.op === "delete" ? {} : whole(step.new?.inputs);
  return { diff, type: parseUrn(step.urn).type, inputs, before: whole(step.old?.inputs) };
}

/** A preview compares `inputs`. A drift check compares `outputs`: those in the state with those that the provider read. */
function diffOf(step: StepMetadata, side: "inputs" | "outputs", masker: Masker): ResourceDiff {
  const op = step.op === "delete-replaced" ? "delete" : step.op;
  const before = masker.json(step.old?.[side] ?? {}) as JsonObject;
  const after = masker.json(step.new?.[side] ?? {}) as JsonObject;
  const changes = op === "delete" ? [] : differences(before, after);

  // Two different secrets look the same once they are masked, but the engine still names the property as changed.
  const changedProperties = new Set(changes.map(({ path }) => topProperty(path)));
  for (const key of step.diffs ?? []) {
    if (changedProperties.has(topProperty(key))) continue;
    changedProperties.add(topProperty(key));
    changes.push(hiddenChange(masker.text(key), after[topProperty(key)]));
  }

  const replacingProperties = new Set(step.keys?.map(topProperty));
  const urn = printable(masker.text(step.urn));
  const destructive = op === "delete" || op === "replace";
  // A refresh's delete means that the resource is gone from its cloud, whatever its options say.
  const isRetained = destructive && side === "inputs" && step.old?.retainOnDelete;
  return {
    urn,
    ...parseUrn(urn),
    op,
    destructive,
    ...(isRetained && { retained: true }),
    properties: changes.map((change) => ({
      path: printable(change.path),
      before: displayValue(change.before),
      after: displayValue(change.after),
      replaces: replacingProperties.has(topProperty(change.path)),
    })),
  };
}

/** For `spec.ports[0]` this is `spec`. */
function topProperty(path: string): string {
  return path.split(/[.[]/)[0] ?? "";
}

function hiddenChange(path: string, maskedValue: Json | undefined): Difference {
  return holdsMask(maskedValue) ? { path, before: MASK, after: MASK } : { path };
}

/** Cuts a long value, and adds its hash, so that an approval's digest still covers the part that is not shown. */
function displayValue(value: Json | undefined): Json | undefined {
  if (value === undefined) return undefined;
  const json = JSON.stringify(value).replaceAll(ENGINE_UNKNOWN, UNKNOWN);
  if (json.length <= LONGEST_VALUE) return JSON.parse(json) as Json;
  const hash = createHash("sha256").update(json).digest("hex").slice(0, HASH_DIGITS);
  const text = typeof value === "string" ? value : json;
  return `${startOf(text, KEPT_OF_LONG_VALUE)}… (cut; sha256 ${hash})`;
}
