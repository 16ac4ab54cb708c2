// The paths of the API's objects, below /v1.
import { parseStackId } from "../../model/names.js";

/** Throws for a malformed ID. The methods that call it are `async`, so that their callers get a rejection. */
export function stackPath(id: string): string {
  const { project, stack } = parseStackId(id);
  return `/stacks/${project}/${stack}`;
}

export function deploymentPath(id: string): string {
  return `/deployments/${encodeURIComponent(id)}`;
}

export function programPath(name: string): string {
  return `/programs/${encodeURIComponent(name)}`;
}

export function versionPath(program: string, version: string): string {
  return `${programPath(program)}/versions/${encodeURIComponent(version)}`;
}

export function rolloutPath(id: string): string {
  return `/rollouts/${encodeURIComponent(id)}`;
}

export function sharedPath(name: string): string {
  return `/shared-values/${encodeURIComponent(name)}`;
}
