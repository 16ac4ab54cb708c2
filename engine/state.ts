import { uniqBy } from "es-toolkit";
import { StackyardError } from "../model/errors.js";
import { isObject } from "../model/json.js";
import type { Plugin } from "../model/run.js";
import type { StateStore } from "../state/packing.js";
import { readCurrentState } from "../state/read.js";
import { PROVIDER_PREFIX, resourcesOf, type Resource, type State } from "../state/snapshot.js";
import type { Session } from "./session.js";
import { findStateFault } from "./state-faults.js";

/**
 * Undefined when the backend has no such stack, and none is expected: it throws if a state with resources has gone
 * missing, or is damaged. Secrets stay encrypted unless asked for.
 */
export async function exportState(session: Session, showSecrets: boolean = false): Promise<State | undefined> {
  try {
    return await runExport(session, showSecrets);
  } catch (error) {
    if (!(error instanceof StackyardError)) throw error;
    const fault = await findStateFault(session, error);
    if (!fault && error.code === "stack_not_found") return undefined;
    throw fault ?? error;
  }
}

/** Like `exportState`, but it passes on the CLI's own error. */
export async function runExport(session: Session, showSecrets: boolean = false): Promise<State> {
  if (session.stored && !showSecrets) return readStored(session.stored.states, session.stack.id);
  const args = ["stack", "export", "--stack", session.stackName, ...(showSecrets ? ["--show-secrets"] : [])];
  const json = await session.shell((shell) => shell.run(args));
  try {
    return JSON.parse(json) as State;
  } catch {
    // The parser's own message quotes its input, which may hold a secret.
    throw new StackyardError("engine_failed", "The stack's exported state is not JSON.");
  }
}

async function readStored(states: StateStore, stackId: string): Promise<State> {
  const state = await readCurrentState(states, stackId);
  if (state) return state;
  throw new StackyardError("stack_not_found", `The store has no state of ${stackId}.`);
}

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
