import { StackyardError } from "../../model/errors.js";
import { isObject, type JsonObject } from "../../model/json.js";
import type { PendingResource, Plugin, SecretsHeader } from "../../model/run.js";
import type { Session } from "./session.js";

export type Resource = JsonObject & { urn: string; type: string; id?: string; inputs?: JsonObject };

/** What `pulumi stack export` prints. Fields that are not named here go back to an import unchanged. */
export interface State {
  deployment: {
    resources?: Resource[];
    pending_operations?: { type: string; resource: PendingResource }[];
    secrets_providers?: { type: string; state?: Record<string, string> };
  } | null;
}

/** Undefined when the backend has no such stack. Secrets stay encrypted unless asked for. */
export async function exportState(session: Session, showSecrets: boolean = false): Promise<State | undefined> {
  const args = ["stack", "export", "--stack", session.stackName, ...(showSecrets ? ["--show-secrets"] : [])];
  try {
    return JSON.parse(await session.shell((shell) => shell.run(args))) as State;
  } catch (error) {
    if (error instanceof StackyardError && error.code === "stack_not_found") return undefined;
    // A parser's message quotes its input.
    throw error instanceof SyntaxError
      ? new StackyardError("engine_failed", "The stack's exported state is not JSON.")
      : error;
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
  resourcesOf(state).filter(({ urn }) => !/::pulumi:providers:[^:]+::default(_|$)/.test(urn)).length;

/** The provider versions that made the stack's resources, and that must now refresh or delete them. */
export function pluginsOf(state: State | undefined): Plugin[] {
  const plugins = resourcesOf(state).flatMap(({ type, inputs = {} }) => {
    const internal = isObject(inputs.__internal) ? inputs.__internal : {};
    // A parameterized provider names its base plugin.
    const name = internal.name ?? /^pulumi:providers:(.+)/.exec(type)?.[1];
    const [version, server] = [
      internal.version ?? inputs.version,
      internal.pluginDownloadURL ?? inputs.pluginDownloadURL,
    ];
    if (typeof name !== "string" || typeof version !== "string" || !type.startsWith("pulumi:providers:")) return [];
    return { name, version, ...(typeof server === "string" && server !== "" && { server }) };
  });
  return [...new Map(plugins.map((plugin) => [`${plugin.name} ${plugin.version}`, plugin])).values()];
}

export function headerOf(state: State | undefined): SecretsHeader | null {
  const { type, state: given = {} } = state?.deployment?.secrets_providers ?? {};
  if (type === "passphrase") return { encryptionsalt: given.salt };
  if (type === "cloud") return { secretsprovider: given.url, encryptedkey: given.encryptedkey };
  return type === "service" ? {} : null;
}
