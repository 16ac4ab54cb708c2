// A stack's state, in the form that `pulumi stack export` prints. Fields that are not named here are kept as they are.
import { uniqBy } from "es-toolkit";
import { isObject, type JsonObject } from "../model/json.js";
import { isDefaultProvider, parseUrn } from "../model/names.js";
import type { PendingResource, Plugin, SecretsHeader } from "../model/runs/run.js";

export const STACK_TYPE = "pulumi:pulumi:Stack";
export const PROVIDER_PREFIX = "pulumi:providers:";

export type Resource = JsonObject & { urn: string; type: string; id?: string; inputs?: JsonObject };

export interface PendingOperation {
  type: string;
  resource: PendingResource;
}

export interface SecretsProvider {
  type: string;
  state?: Record<string, string>;
}

export interface Snippet {
  uuid?: string;
  /** URNs, by name. */
  references?: Record<string, string>;
}

export interface Manifest {
  time: string;
  /** The SHA-256 of `version`. */
  magic: string;
  /** The version of the CLI that wrote the state. */
  version: string;
}

/** Pulumi calls this a deployment. In Stackyard that word means a requested operation. */
export interface Snapshot {
  manifest?: Manifest;
  resources?: Resource[];
  pending_operations?: PendingOperation[];
  secrets_providers?: SecretsProvider;
  metadata?: JsonObject;
  snippets?: Snippet[];
  extensions?: JsonObject;
}

export interface State {
  /** 4 if it has `features`, and else 3. */
  version?: number;
  /** What a CLI must understand to use the state. */
  features?: string[];
  deployment: Snapshot | null;
}

export const emptyState: State = {
  version: 3,
  deployment: { manifest: { time: "0001-01-01T00:00:00Z", magic: "", version: "" } },
};

export const resourcesOf = (state: State | undefined): Resource[] => state?.deployment?.resources ?? [];

export function pendingCreates(state: State | undefined): PendingResource[] {
  return (state?.deployment?.pending_operations ?? [])
    .filter(({ type }) => type === "creating")
    .map(({ resource }) => resource);
}

/** Leaves out default providers, as the engine's own counts do. */
export const countResources = (state: State | undefined): number =>
  resourcesOf(state).filter(({ urn }) => !isDefaultProvider(urn)).length;

/** How the stack's secrets are encrypted. Null when the state does not say. */
export function headerOf(state: State | undefined): SecretsHeader | null {
  const { type, state: given = {} } = state?.deployment?.secrets_providers ?? {};
  if (type === "passphrase") return { encryptionsalt: given.salt };
  if (type === "cloud") return { secretsprovider: given.url, encryptedkey: given.encryptedkey };
  return type === "service" ? {} : null;
}

const isRoot = ({ type, parent }: Resource): boolean => type === STACK_TYPE && !parent;

/** A state that has only what a stack reference reads: the outputs, and how their secrets are encrypted. */
export function outputsOnly(state: State): State {
  const roots = resourcesOf(state).filter(isRoot);
  const resources = roots.map(({ urn, type, outputs = {} }) => ({ urn, type, custom: false, outputs }));
  const { manifest, secrets_providers } = state.deployment ?? {};
  return { version: 3, deployment: { manifest, secrets_providers, resources } };
}

/** The provider versions that made the stack's resources, and that must now refresh or delete them. */
export function pluginsOf(state: State): Plugin[] {
  const plugins = resourcesOf(state).flatMap((resource) => pluginOf(resource) ?? []);
  return uniqBy(plugins, (plugin) => `${plugin.name} ${plugin.version}`);
}

function pluginOf({ type, inputs = {} }: Resource): Plugin | undefined {
  if (!type.startsWith(PROVIDER_PREFIX)) return undefined;
  const internal = isObject(inputs.__internal) ? inputs.__internal : {};
  // A parameterized provider names its base plugin.
  const name = internal.name ?? type.slice(PROVIDER_PREFIX.length);
  const version = internal.version ?? inputs.version;
  const server = internal.pluginDownloadURL ?? inputs.pluginDownloadURL;
  if (typeof name !== "string" || typeof version !== "string") return undefined;
  return typeof server === "string" && server !== "" ? { name, version, server } : { name, version };
}

/** Components, providers and stack references exist only in the state. */
export function existsInCloud({ custom, urn }: { custom?: unknown; urn: string }): boolean {
  return custom === true && !parseUrn(urn).type.startsWith("pulumi:");
}

export function outputsOf(state: State | undefined): JsonObject {
  const root = resourcesOf(state).find(isRoot);
  return isObject(root?.outputs) ? root.outputs : {};
}
