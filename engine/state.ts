import { uniqBy } from "es-toolkit";
import { StackyardError } from "../model/errors.js";
import { isObject, type JsonObject } from "../model/json.js";
import { isDefaultProvider } from "../model/names.js";
import type { PendingResource, Plugin, SecretsHeader } from "../model/run.js";
import type { Session } from "./session.js";
import { findStateFault } from "./state-faults.js";

const PROVIDER_PREFIX: string = "pulumi:providers:";

export type Resource = JsonObject & { urn: string; type: string; id?: string; inputs?: JsonObject };

/** What `pulumi stack export` prints. Fields that are not named here go back to an import unchanged. */
export interface State {
  deployment: {
    resources?: Resource[];
    pending_operations?: { type: string; resource: PendingResource }[];
    secrets_providers?: { type: string; state?: Record<string, string> };
  } | null;
}

/**
 * Undefined when the backend has no such stack, and none is expected: it throws if a state with resources has gone
 * missing, or is damaged. Secrets stay encrypted unless asked for.
 */
export async function exportState(session: Session, showSecrets: boolean = false): Promise<State | undefined> {
  try {
    return await runExport(session, showSecrets);
  } catch (error) {
    if (!(error instanceof StackyardError)) throw error;
    const fault = await findStateFault(session.context, session.stack, session.deploymentId, error);
    if (!fault && error.code === "stack_not_found") return undefined;
    throw fault ?? error;
  }
}

/** Like `exportState`, but it passes on the CLI's own error. */
export async function runExport(session: Session, showSecrets: boolean = false): Promise<State> {
  const args = ["stack", "export", "--stack", session.stackName, ...(showSecrets ? ["--show-secrets"] : [])];
  const json = await session.shell((shell) => shell.run(args));
  try {
    return JSON.parse(json) as State;
  } catch {
    // The parser's own message quotes its input, which may hold a secret.
    throw new StackyardError("engine_failed", "The stack's exported state is not JSON.");
  }
}

export const resourcesOf = (state: State | undefined): Resource[] => state?.deployment?.resources ?? [];

export function pendingCreates(state: State | undefined): PendingResource[] {
  return (state?.deployment?.pending_operations ?? [])
    .filter(({ type }) => type === "creating")
    .map(({ resource }) => resource);
}

/** As the engine's events count them: without default providers. */
export const countResources = (state: State | undefined): number =>
  resourcesOf(state).filter(({ urn }) => !isDefaultProvider(urn)).length;

/** The provider versions that made the stack's resources, and that must now refresh or delete them. */
export function pluginsOf(state: State | undefined): Plugin[] {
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

export const hasProtected = (state: State | undefined): boolean =>
  resourcesOf(state).some(({ protect }) => protect === true);

/** How the stack's secrets are encrypted. Null when the state does not say. */
export function headerOf(state: State | undefined): SecretsHeader | null {
  const { type, state: given = {} } = state?.deployment?.secrets_providers ?? {};
  if (type === "passphrase") return { encryptionsalt: given.salt };
  if (type === "cloud") return { secretsprovider: given.url, encryptedkey: given.encryptedkey };
  return type === "service" ? {} : null;
}
