import { isObject, mergePatch, stringsIn, type Json, type JsonObject } from "./json.js";
import type { Change, DeploymentRequest } from "./request.js";

/** What a stack remembers. It is stored encrypted. */
export interface Spec {
  program: string | null;
  inputs: JsonObject;
  secrets: Record<string, string>;
  /** Keys carry their namespace. */
  config: JsonObject;
  profiles: string[];
  /** The values of the inputs that the program marks as secret. */
  secretInputs: Json[];
}

export const emptySpec: Spec = { program: null, inputs: {}, secrets: {}, config: {}, profiles: [], secretInputs: [] };

/** What a deployment asks for. It is stored encrypted. */
export interface Intent {
  /** The request's own change comes last, after those of any requests that it superseded. */
  changes: Change[];
  /** A rollback starts from this, in place of what the stack remembers. */
  restore?: Spec;
}

/** The part of a request that holds no secret. */
export interface Options extends Omit<DeploymentRequest, keyof Change | "operation" | "message"> {
  /** The profiles that the requesting token may use; absent for all. */
  allowedProfiles?: string[];
  /** Fail unless the program still has the digest of the stack's last `up`. */
  sameProgram?: boolean;
  /** Queue an `up` if drift is found. */
  repairDrift?: boolean;
  adopt?: { urn: string; id: string };
}

export function splitRequest(request: DeploymentRequest): { change: Change; options: Options } {
  const { operation, message, program, inputs, set, secrets, config, profiles, ...options } = request;
  return { change: { program, inputs, set, secrets, config, profiles }, options };
}

export function applyIntent(current: Spec, intent: Intent, project: string): Spec {
  return intent.changes.reduce((spec, change) => applyChange(spec, change, project), intent.restore ?? current);
}

function applyChange(spec: Spec, change: Change, project: string): Spec {
  const config = Object.entries(change.config ?? {}).map(([key, value]) => [qualify(key, project), value] as const);
  return {
    ...spec,
    program: change.program ?? spec.program,
    inputs: mergePatch(change.inputs ?? spec.inputs, change.set ?? {}),
    secrets: mergeKeys(spec.secrets, change.secrets ?? {}),
    config: mergeKeys(spec.config, Object.fromEntries(config)),
    profiles: change.profiles ?? spec.profiles,
  };
}

function mergeKeys<T>(current: Record<string, T>, patch: Record<string, T | null>): Record<string, T> {
  const entries = Object.entries({ ...current, ...patch });
  return Object.fromEntries(entries.filter((entry): entry is [string, T] => entry[1] !== null));
}

export const qualify = (key: string, project: string): string => (key.includes(":") ? key : `${project}:${key}`);

export function isSecretConfig(value: unknown): value is { value: string; secret: true } {
  return isObject(value) && value.secret === true && typeof value.value === "string";
}

/** Every value that must never be shown. */
export function sensitiveValues(spec: Partial<Spec> | Change): string[] {
  return [
    ...stringsIn(spec.secrets),
    ...Object.values(spec.config ?? {}).flatMap((value) => (isSecretConfig(value) ? [value.value] : [])),
    ...("secretInputs" in spec ? scalarsIn(spec.secretInputs) : []),
  ];
}

function scalarsIn(value: unknown): string[] {
  if (typeof value === "string" || typeof value === "number") return [String(value)];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(scalarsIn) : [];
}

/** The merge patch that undoes `patch`, given the value that it is applied to. */
export function inversePatch(before: JsonObject, patch: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(patch).map(([key, value]) => {
      const old = Object.hasOwn(before, key) ? (before[key] ?? null) : null;
      return [key, isObject(old) && isObject(value) ? inversePatch(old, value) : old];
    }),
  );
}
