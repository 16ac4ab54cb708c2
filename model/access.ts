import { StackyardError } from "./errors.js";

export const scopes = ["read", "deploy", "approve", "secrets"] as const;
export type Scope = (typeof scopes)[number];

/** Who asks. An absent list allows everything. */
export interface Caller {
  name: string;
  scopes: readonly Scope[];
  projects?: string[];
  profiles?: string[];
}

export function requireScope(caller: Caller, scope: Scope, purpose: string = "this"): void {
  if (!caller.scopes.includes(scope)) {
    throw new StackyardError("forbidden", `The token "${caller.name}" needs the scope "${scope}" for ${purpose}.`);
  }
}

export function requireProject(caller: Caller, project: string): void {
  if (caller.projects && !caller.projects.includes(project)) {
    throw new StackyardError("forbidden", `The token "${caller.name}" may not use the project "${project}".`);
  }
}

export function requireProfiles(allowed: string[] | undefined, profiles: string[]): void {
  const refused = allowed && profiles.find((profile) => !allowed.includes(profile));
  if (refused) throw new StackyardError("forbidden", `The token may not use the profile "${refused}".`);
}
