// A retry, a rollback or a rollout's member is planned from the stack as it was seen earlier. That view is its basis.
// `requireSameBasis` compares it with the present stack when the work is accepted, and again when it starts. So work
// never acts on a stack that was recreated meanwhile, and never undoes newer work.
import { isEqual, union } from "es-toolkit";
import { StackyardError } from "../errors.js";
import { canonical, isObject, ownValue, type Json, type JsonObject } from "../json.js";
import { withoutShared } from "../shared-values/layer.js";
import { isSecretConfig } from "../stacks/config.js";
import { isInScope } from "../stacks/selector.js";
import type { Spec } from "../stacks/spec.js";
import { endsStack, onlyLooks, type Operation } from "./operations.js";

export interface Basis {
  /** The stack's `identity`. Absent if there was no such stack. */
  identity?: string;
  /** The deployments up to this sequence were known. */
  sequence: number;
  /** The rollouts up to this number were known too, though they may reach the stack only later. */
  rollout?: number;
  /** The selector that chose the stack. */
  selector?: string;
  /** If set, any later `up` stops the work. Otherwise only a later change that the work would undo stops it. */
  strict?: boolean;
  /** The deployment that the work retries. Other failed retries of it do not count as later work. */
  retries?: string;
  /** For a destroy: the digest of the resources that its plan listed. */
  plan?: string;
}

/** Where a value is in a spec, such as `["inputs", "image", "tag"]` or `["version"]`. */
export type Path = string[];

export const SHARED_PATH = "shared";

/** A deployment after the basis: an `up` that has applied, or one that has ended the stack. */
export interface LaterWork {
  id: string;
  endedStack: boolean;
  /** What it changed. Null if that is not on record. */
  changed: Path[] | null;
}

interface StackNow {
  id: string;
  project: string;
  identity: string;
  labels: Record<string, string>;
  /** Oldest first. */
  later: LaterWork[];
}

interface PlannedWork {
  operation: Operation;
  /** What it would change if it ran now. */
  changes: Path[];
}

/** Throws `superseded` if the stack has moved on from the basis, so that the work must not run. */
export function requireSameBasis(basis: Basis, stack: StackNow, work: PlannedWork): void {
  const reason = howItMoved(basis, stack, work);
  if (reason) throw new StackyardError("superseded", `${stack.id} ${reason}.`);
}

function howItMoved(basis: Basis, stack: StackNow, { operation, changes }: PlannedWork): string | undefined {
  const isAnother = basis.identity !== undefined && basis.identity !== stack.identity;
  if (isAnother || stack.later.some(({ endedStack }) => endedStack)) {
    return "has been destroyed or removed since this was planned";
  }
  if (!isInScope({ selector: basis.selector }, stack.project, stack.labels)) {
    return `no longer matches the selector ${basis.selector}`;
  }
  if (onlyLooks(operation)) return undefined;

  for (const { id, changed } of stack.later.toReversed()) {
    if (basis.strict) return `has had a later update, ${id}`;
    // A destroy undoes every change.
    const undone = endsStack(operation)
      ? changed?.[0]
      : changed?.find((path) => changes.some((own) => overlaps(own, path)));
    if (undone) return `has had a later update, ${id}, and this would undo its change of ${undone.join(".")}`;
  }
  return undefined;
}

function overlaps(one: Path, other: Path): boolean {
  return one.slice(0, other.length).every((key, index) => key === other[index]);
}

/** Where two specs differ. Shared values count as one value, apart from the stack's own. */
export function changedPaths(before: Spec, after: Spec): Path[] {
  const comparable = (spec: Spec): JsonObject => {
    const { program, version = null, inputs, secrets, config, configPatch = {}, profiles } = withoutShared(spec);
    const shared = canonical(spec.shared?.revisions ?? {});
    return {
      program,
      version,
      inputs,
      secrets,
      config: { ...configPatch, ...config },
      profiles,
      [SHARED_PATH]: shared,
    };
  };
  const secretObjects = new Set([...before.secretInputs, ...after.secretInputs].filter(isObject).map(canonical));

  const pathsIn = (one: Json | undefined, other: Json | undefined, path: Path): Path[] => {
    // Paths appear in messages, so they must not reveal the keys inside a secret.
    const isOpen = (value: JsonObject): boolean =>
      !isSecretConfig(value) && (secretObjects.size === 0 || !secretObjects.has(canonical(value)));
    const [from = {}, to = {}] = [one, other];
    if (!isObject(from) || !isObject(to) || !isOpen(from) || !isOpen(to)) return isEqual(one, other) ? [] : [path];
    const keys = union(Object.keys(from), Object.keys(to));
    if (keys.length === 0) return isEqual(one, other) ? [] : [path];
    return keys.flatMap((key) => pathsIn(ownValue(from, key), ownValue(to, key), [...path, key]));
  };
  return pathsIn(comparable(before), comparable(after), []);
}

/** The stack's `revision` in the API, which users send back as `ifRevision`. */
export function revisionOf({ identity, revision }: { identity: string; revision: number }): string {
  return `${identity}.${revision}`;
}

export function basisOfRevision(revision: string): Basis {
  const [identity, sequence] = revision.split(".");
  return { identity, sequence: Number(sequence) };
}
