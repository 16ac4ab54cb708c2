import type { Change, DeploymentRequest } from "../deployments/request.js";
import { mergePatch, scalarsIn, stringsIn, type Json, type JsonObject } from "../json.js";
import { goBack, type WaysBack } from "../rollbacks/go-back.js";
import type { Plugin } from "../runs/run.js";
import { withoutShared, withShared, type SharedLayer, type Values } from "../shared-values/layer.js";
import type { StateEdit } from "../state/request.js";
import type { VersionChoice } from "../versions/versions.js";
import { mergeConfig, qualify, secretsInConfig } from "./config.js";

/** What a stack remembers. It is stored encrypted. */
export interface Spec {
  program: string | null;
  /** A version's ID. Absent in a spec that was stored before there were versions. */
  version?: string;
  inputs: JsonObject;
  secrets: Record<string, string>;
  /** Keys carry their namespace. */
  config: JsonObject;
  /** Keys whose mappings are merged into those of the stack's own file. A key is here or in `config`, never in both. */
  configPatch?: JsonObject;
  profiles: string[];
  /** The values of the inputs that the program marks as secret. */
  secretInputs: Json[];
  /** Present once the program has accepted the inputs and secrets, so that later steps need not ask it again. */
  check?: ProgramCheck;
  /** Set if the program is a Pulumi project's folder. */
  isProject?: true;
  /** `own` and `shared` are set if the stack has shared values: see model/shared-values/layer.ts. */
  own?: Values;
  shared?: SharedLayer;
  /** The count of changes to all sets when it took its shared values. It tells newer values from older ones. */
  sharedGeneration?: number;
}

interface ProgramCheck {
  /** A hash of the version, the inputs and the secrets that were checked. */
  fingerprint: string;
  /** The plugins that the program asks for. One without a version takes that of its installed SDK. */
  plugins: Plugin[];
}

export const emptySpec: Spec = { program: null, inputs: {}, secrets: {}, config: {}, profiles: [], secretInputs: [] };

/** The change of a request or of a rollback. Its `version` is an ID. */
export type StoredChange = Change & VersionChoice & Pick<WaysBack, "undo" | "revert">;

/** What a deployment asks for. It is stored encrypted. */
export interface Intent {
  /** The request's own change comes last, after those of any requests that it superseded. */
  changes: StoredChange[];
  /** An automatic rollback starts from this, in place of what the stack remembers. */
  restore?: Spec;
  edits?: StateEdit[];
}

/** The part of a request that holds no secret. */
export interface Options extends Omit<
  DeploymentRequest,
  keyof Change | "operation" | "message" | "versionOf" | "withInputs"
> {
  /** Fail unless the stack's version is the code of its last `up`. */
  sameProgram?: boolean;
  /** Queue an `up` if drift is found. */
  repairDrift?: boolean;
  adopt?: { urn: string; id: string };
  /** How far an `adopt` has got, so that a step which is tried again does nothing twice. */
  adoption?: "staged" | "settled";
  /** The possible orphans that a `settle` has written into the state, for their providers to read. */
  settling?: { urn: string; id: string }[];
  /** The edit whose earlier state is to be restored. */
  restore?: string;
  /** The version of the state that is to be restored. */
  restoreVersion?: number;
  /** The dry run whose changes a state edit has to repeat. */
  from?: string;
  /**
   * The backends of a move, each as its `backendIdentity`, and whether the stack moves alone or with its group. A move
   * that was accepted before references guarded it has no `extent`.
   */
  move?: { to: string; from?: string; extent?: "alone" | "group" };
  /** It comes from a list of tenants, so it may create its stack though a rollout started it. */
  mayCreate?: boolean;
  /** It was checked as a request of the scope `signup`, so that scope is enough for it. */
  signup?: boolean;
}

export type MoveOptions = NonNullable<Options["move"]>;

export function splitRequest(request: Omit<DeploymentRequest, "operation"> & { operation: string }): {
  change: Change;
  options: Options;
} {
  const { operation, message, versionOf, withInputs, ...rest } = request;
  const { program, version, inputs, set, secrets, config, setConfig, profiles, ...options } = rest;
  return { change: { program, version, inputs, set, secrets, config, setConfig, profiles }, options };
}

/** What the stack will remember once the intent is applied. */
export function applyIntent(current: Spec, { restore, changes }: Intent, project: string): Spec {
  return changes.reduce((spec, change) => applyChange(spec, change, project), goBack(current, { restore }));
}

function versionAfter(spec: Spec, change: StoredChange): string | undefined {
  const keepsProgram = change.program === undefined || change.program === spec.program;
  const own = keepsProgram ? spec.version : undefined;
  return change.version ?? change.followedVersion ?? own ?? change.fallbackVersion;
}

/** For a stack that was pinned while its deployment was queued: it no longer follows its source's latest version. */
export function withoutFollowing(intent: Intent): Intent {
  const changes = intent.changes.map(({ followedVersion, ...change }) => ({
    ...change,
    fallbackVersion: change.fallbackVersion ?? followedVersion,
  }));
  return { ...intent, changes };
}

function applyChange(current: Spec, change: StoredChange, project: string): Spec {
  const start = goBack(current, change);
  const own = withoutShared(start);
  const hasUndoneVersion = change.undo !== undefined && start.version !== current.version;
  const changed = {
    ...own,
    ...changeConfig(own, change, project),
    program: change.program ?? own.program,
    version: hasUndoneVersion ? own.version : versionAfter(own, change),
    inputs: mergePatch(change.inputs ?? own.inputs, change.set ?? {}),
    secrets: mergeKeys(own.secrets, change.secrets ?? {}),
    profiles: change.profiles ?? own.profiles,
  };
  return withShared(changed, start.shared);
}

function changeConfig(spec: Spec, change: Change, project: string): Pick<Spec, "config" | "configPatch"> {
  const whole = new Map(Object.entries(spec.config));
  const merged = new Map(Object.entries(spec.configPatch ?? {}));
  for (const [name, value] of Object.entries(change.config ?? {})) {
    const key = qualify(name, project);
    merged.delete(key);
    if (value === null) whole.delete(key);
    else whole.set(key, value);
  }
  for (const [name, patch] of Object.entries(change.setConfig ?? {})) {
    const key = qualify(name, project);
    const holder = whole.has(key) ? whole : merged;
    if (patch === null) holder.delete(key);
    else holder.set(key, mergeConfig(holder.get(key), patch));
  }
  return { config: Object.fromEntries(whole), configPatch: merged.size > 0 ? Object.fromEntries(merged) : undefined };
}

export function mergeKeys<T>(current: Record<string, T>, patch: Record<string, T | null>): Record<string, T> {
  const entries = Object.entries({ ...current, ...patch });
  return Object.fromEntries(entries.filter((entry): entry is [string, T] => entry[1] !== null));
}

/** Every value that must never be shown. */
export function sensitiveValues(spec: Partial<Spec> | Change): string[] {
  const { config, configPatch, setConfig, inputs, set } = spec as Partial<Spec> & Change;
  return [
    ...stringsIn(spec.secrets),
    // A project gets its inputs as config, so they can hold secrets in the same way.
    ...secretsInConfig([config, configPatch, setConfig, inputs, set]),
    ...("secretInputs" in spec ? scalarsIn(spec.secretInputs) : []),
  ];
}
