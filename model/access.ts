// Who may do what. `authorize` is the only code that compares an actor's rights with what it asks for.
import { StackyardError } from "./errors.js";

export const scopes = ["read", "deploy", "approve", "secrets"] as const;
export type Scope = (typeof scopes)[number];

/** Who asks. */
export interface Actor {
  /** A token can be removed or narrowed, so its rights are looked up again whenever work acts on its behalf. */
  kind: "token" | "system";
  name: string;
  scopes: readonly Scope[];
  /** The projects that it may use. Absent for all. */
  projects?: string[];
  /** The credential profiles that it may use. Absent for all. */
  profiles?: string[];
}

/** An actor that is part of the installation, such as a Temporal signal. It may use every project and profile. */
export function systemActor(name: string, granted: readonly Scope[] = ["deploy"]): Actor {
  return { kind: "system", name, scopes: granted };
}

interface Requirement {
  scopes: readonly Scope[];
  /** It makes Stackyard use a stack's credentials, now or later, so the actor must be allowed its profiles. */
  usesProfiles?: true;
  /** It affects every stack, so the actor must not be limited to some projects. */
  allProjects?: true;
  allProfiles?: true;
  /** What a refusal calls it. */
  purpose?: string;
}

const permissions = {
  read: { scopes: ["read"] },
  readSecrets: { scopes: ["read", "secrets"] },
  readSharedSecrets: { scopes: ["read", "secrets"], allProjects: true },
  /** Queue a deployment, or set up work that will queue one: a rollout, a drift schedule, an expiry or a rollback. */
  deploy: { scopes: ["deploy"], usesProfiles: true },
  /** Change what runs nothing by itself: cancel, pause, label, or dismiss an orphan. */
  manage: { scopes: ["deploy"] },
  manageAll: { scopes: ["deploy"], allProjects: true },
  /** Promote, block or unblock a version. A program is not any one project's. */
  release: { scopes: ["deploy"], allProjects: true },
  loosen: { scopes: ["deploy", "approve"], purpose: "loosening a stack's approval, protection, window or policies" },
  /** Shared values reach stacks of any project and any profile. */
  share: { scopes: ["deploy"], allProjects: true, allProfiles: true },
  override: { scopes: ["deploy", "approve"], usesProfiles: true, purpose: "passing a window or a freeze" },
  liftFreeze: { scopes: ["deploy", "approve"], allProjects: true, purpose: "lifting a freeze" },
  purge: { scopes: ["deploy", "approve"], purpose: "purging a stack's history" },
  approve: { scopes: ["approve"], usesProfiles: true },
  reject: { scopes: ["approve"] },
} as const satisfies Record<string, Requirement>;

export type Permission = keyof typeof permissions;

/** What an actor wants to act on. */
export interface Target {
  projects?: readonly string[];
  profiles?: readonly string[];
}

/** Throws `forbidden` unless the actor has the permission for the target. Without a target, it checks the scopes. */
export function authorize(actor: Actor, permission: Permission, target: Target = {}): void {
  const requirement: Requirement = permissions[permission];
  const refuse = (reason: string): never => {
    throw new StackyardError("forbidden", `The token "${actor.name}" ${reason}.`);
  };

  const scope = firstMissing(requirement.scopes, actor.scopes);
  if (scope) refuse(`needs the scope "${scope}" for ${requirement.purpose ?? "this"}`);
  if (requirement.allProjects && actor.projects) refuse("is limited to some projects");
  if (requirement.allProfiles && actor.profiles) refuse("is limited to some profiles");
  const project = firstMissing(target.projects, actor.projects);
  if (project) refuse(`may not use the project "${project}"`);
  const profile = firstMissing(target.profiles, actor.profiles);
  if (requirement.usesProfiles && profile) refuse(`may not use the profile "${profile}"`);
}

function firstMissing(wanted: readonly string[] = [], allowed: readonly string[] | undefined): string | undefined {
  return allowed && wanted.find((name) => !allowed.includes(name));
}

/** The projects that a list or a selector covers: the one that was named, or all the actor's. Undefined for all. */
export function projectsInReach(actor: Actor, permission: Permission, named: string | undefined): string[] | undefined {
  const projects = named === undefined ? actor.projects : [named];
  authorize(actor, permission, { projects });
  return projects;
}

export function mayUseProjects(actor: Actor, projects: readonly string[]): boolean {
  return firstMissing(projects, actor.projects) === undefined;
}

export function mayUseProfile(actor: Actor, profile: string): boolean {
  return firstMissing([profile], actor.profiles) === undefined;
}
