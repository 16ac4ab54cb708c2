// Who may do what. This is the only code that compares an actor's rights with what it asks for.
import { StackyardError } from "../errors.js";
import { isInScope } from "../stacks/selector.js";
import { describeActor, type Actor } from "./actor.js";
import { allowsAll, givesScope, type Grant, type Reach, type Scope } from "./grants.js";

interface Requirement {
  scopes: readonly Scope[];
  /** It makes Stackyard use a stack's credentials, now or later, so the actor must be allowed its profiles. */
  usesProfiles?: true;
  /** It affects every stack, so the actor must not be limited to some. */
  allStacks?: true;
  allProfiles?: true;
  /** How the message of a refusal describes it. */
  purpose?: string;
}

/** What can be done to one stack. */
const stackPermissions = {
  read: { scopes: ["read"] },
  readSecrets: { scopes: ["read", "secrets"] },
  /** Queue a deployment, or set up work that will queue one: a rollout, a drift schedule, an expiry or a rollback. */
  deploy: { scopes: ["deploy"], usesProfiles: true },
  preview: { scopes: ["preview"], usesProfiles: true },
  /** Queue an `up` that sets declared inputs, and nothing else. */
  signup: { scopes: ["signup"], usesProfiles: true },
  /** Make a change that starts no run: cancel, pause, label, or dismiss an orphan. */
  manage: { scopes: ["deploy"] },
  loosen: { scopes: ["deploy", "approve"], purpose: "loosening a stack's approval, protection, window or policies" },
  /** This also takes `admin`, since otherwise one approver could lift the demand for a second. */
  loosenShared: { scopes: ["deploy", "approve", "admin"], purpose: "loosening a stack that requires other approvers" },
  override: { scopes: ["deploy", "approve"], usesProfiles: true, purpose: "passing a window or a freeze" },
  purge: { scopes: ["deploy", "approve"], purpose: "purging a stack's history" },
  approve: { scopes: ["approve"], usesProfiles: true },
  reject: { scopes: ["approve"] },
  readAudit: { scopes: ["admin"] },
} as const satisfies Record<string, Requirement>;

/** Permissions that are not about a single stack. */
const servicePermissions = {
  /** Read programs, sources, freezes and the like. */
  browse: { scopes: ["read"] },
  /** Have Stackyard fetch code, or evaluate a rule of one's own. */
  operate: { scopes: ["deploy"] },
  readSharedSecrets: { scopes: ["read", "secrets"], allStacks: true },
  manageAll: { scopes: ["deploy"], allStacks: true },
  /** Promote, block or unblock a version. That affects every project, since they all share the programs. */
  release: { scopes: ["deploy"], allStacks: true },
  /** Shared values reach stacks of any project and any profile. */
  share: { scopes: ["deploy"], allStacks: true, allProfiles: true },
  liftFreeze: { scopes: ["deploy", "approve"], allStacks: true, purpose: "lifting a freeze" },
  /** List and revoke what others sign in with. */
  administer: { scopes: ["admin"], allStacks: true },
} as const satisfies Record<string, Requirement>;

export type StackPermission = keyof typeof stackPermissions;
type ServicePermission = keyof typeof servicePermissions;
export type Permission = StackPermission | ServicePermission;

const permissions: Record<Permission, Requirement> = { ...stackPermissions, ...servicePermissions };

/** What each scope lets one do, in the words of a refusal. */
const rightOf: Record<Scope, string> = {
  read: "read",
  deploy: "deploy",
  approve: "approve",
  secrets: "see secrets",
  admin: "administer Stackyard",
  preview: "preview",
  signup: "sign up tenants",
};

/** The stack that an actor wants to act on. */
export interface Target {
  project: string;
  labels: Record<string, string>;
  profiles?: readonly string[];
  /** Needed only for the scope `signup`, which is limited to some programs. */
  program?: string | null;
}

/** One test of a grant, and what is said when no grant passes it. */
type Test = [holds: (grant: Grant, scope: Scope) => boolean, reason: string];

/** Throws `forbidden` unless the actor has the permission. A refusal never names the target, which may be hidden. */
export function authorize(actor: Actor, permission: ServicePermission): void;
export function authorize(actor: Actor, permission: StackPermission, target: Target): void;
export function authorize(actor: Actor, permission: Permission, target?: Target): void {
  refuseFor(actor, reasonAgainst(actor, permission, testsOf(permission, target)));
}

export function isAllowed(actor: Actor, permission: ServicePermission): boolean;
export function isAllowed(actor: Actor, permission: StackPermission, target: Target): boolean;
export function isAllowed(actor: Actor, permission: Permission, target?: Target): boolean {
  return reasonAgainst(actor, permission, testsOf(permission, target)) === undefined;
}

/**
 * Throws unless the actor has one of the permissions for at least one stack, in the project if one is given. This only
 * refuses early: the specific stack still has to be checked.
 */
export function requireSomewhere(actor: Actor, anyOf: readonly Permission[], project?: string): void {
  const named = project === undefined ? [] : [project];
  const inProject: Test = [(grant) => allowsAll(grant.projects, named), `may not use the project "${project}"`];
  const reasons = anyOf.map((permission) => reasonAgainst(actor, permission, [inProject]));
  if (!reasons.includes(undefined)) refuseFor(actor, reasons[0]);
}

/** Tells the actor itself why it lacks the permission. Without a target, why it has it on no stack at all. */
export function explainRefusal(actor: Actor, permission: Permission, target?: Target): string | undefined {
  const reason = reasonAgainst(actor, permission, testsOf(permission, target));
  return reason && `You ${reason.replace(/^does /, "do ").replace(/^is /, "are ")}.`;
}

export function refuseFor(actor: Actor, reason: string | undefined): void {
  if (reason !== undefined) throw new StackyardError("forbidden", `${describeActor(actor)} ${reason}.`);
}

export const OUT_OF_REACH = "is limited to other stacks";

/** Different scopes may come from different grants, but each scope needs a single grant that passes every test. */
function reasonAgainst(actor: Actor, permission: Permission, targetTests: Test[]): string | undefined {
  const { scopes, purpose, allStacks, allProfiles } = permissions[permission];
  const missing = scopes.find((scope) => !actor.grants.some((grant) => givesScope(grant, scope)));
  if (missing)
    return `does not have the right to ${rightOf[missing]}${purpose ? `, which is needed for ${purpose}` : ""}`;

  const tests: Test[] = [
    [(grant) => !allStacks || !grant.projects, "is limited to some projects"],
    [(grant) => !allStacks || !grant.selector, "is limited to some stacks"],
    [(grant) => !allProfiles || !grant.profiles, "is limited to some profiles"],
    ...targetTests,
  ];
  for (const scope of scopes) {
    let grants = actor.grants.filter((grant) => givesScope(grant, scope));
    for (const [holds, reason] of tests) {
      grants = grants.filter((grant) => holds(grant, scope));
      if (grants.length === 0) return reason;
    }
  }
  return undefined;
}

function testsOf(permission: Permission, target: Target | undefined): Test[] {
  if (!target) return [];
  const mayRunProgram = (grant: Grant, scope: Scope): boolean =>
    scope !== "signup" || grant.scopes.includes("deploy") || (grant.programs ?? []).includes(target.program ?? "");
  const profiles = permissions[permission].usesProfiles ? (target.profiles ?? []) : [];
  return [
    [(grant) => covers(grant, target), OUT_OF_REACH],
    [mayRunProgram, "is limited to other programs"],
    ...profiles.map((name): Test => [
      (grant) => allowsAll(grant.profiles, [name]),
      `may not use the profile "${name}"`,
    ]),
  ];
}

export function covers({ projects, selector }: Grant, { project, labels }: Target): boolean {
  return allowsAll(projects, [project]) && isInScope({ selector }, project, labels);
}

/** The stacks on which the actor has the scope. */
export function reachOf(actor: Actor, scope: Scope): Reach {
  const grants = actor.grants.filter((grant) => givesScope(grant, scope));
  if (grants.some(({ projects, selector }) => !projects && !selector)) return undefined;
  return grants.map(({ projects, selector }) => ({ projects, selector }));
}

export function scopesFor(permission: Permission): readonly Scope[] {
  return permissions[permission].scopes;
}

/** Which stacks a list or a selector covers: those in the actor's reach, and in the project if one was named. */
export function stackFilterFor(
  actor: Actor,
  permission: "read" | "deploy" | "preview" | "manage" | "readAudit",
  project?: string,
): { reach: Reach; projects?: string[] } {
  requireSomewhere(actor, [permission], project);
  const [scope] = stackPermissions[permission].scopes;
  return { reach: reachOf(actor, scope), projects: project === undefined ? undefined : [project] };
}

/** Whether it may use the profile on at least one stack. */
export function mayUseProfile({ grants }: Actor, profile: string): boolean {
  return grants.some(({ profiles }) => allowsAll(profiles, [profile]));
}

/** Whether a grant lists the scope itself. Having it through `deploy` does not count. */
export function hasNamedScope(actor: Actor, scope: Scope): boolean {
  return actor.grants.some((grant) => grant.scopes.includes(scope));
}

/** Throws if a new token names a scope, a project, a profile or a program that its maker lacks. */
export function authorizeGiving(maker: Actor, given: Grant): void {
  const cannotGive = (what: string): void => refuseFor(maker, `cannot give ${what}, which it lacks itself`);
  for (const scope of given.scopes) {
    const grants = maker.grants.filter((grant) => givesScope(grant, scope));
    if (grants.length === 0) cannotGive(`the right to ${rightOf[scope]}`);
    for (const project of given.projects ?? []) {
      if (!grants.some((grant) => allowsAll(grant.projects, [project])))
        cannotGive(`the right to ${rightOf[scope]} in "${project}"`);
    }
  }
  for (const profile of [...(given.profiles ?? []), ...(given.newStacks?.profiles ?? [])]) {
    if (!mayUseProfile(maker, profile)) cannotGive(`the profile "${profile}"`);
  }
  if (hasNamedScope(maker, "deploy")) return;
  for (const program of given.programs ?? []) {
    if (!maker.grants.some((grant) => grant.programs?.includes(program))) cannotGive(`the program "${program}"`);
  }
}

/**
 * A change of labels can bring a stack under a grant of the settings, and so give somebody rights on it. Throws unless
 * the actor has those rights on the stack already.
 */
export function authorizeRelabelling(actor: Actor, configured: Grant[], before: Target, after: Target): void {
  const own = actor.grants.filter((grant) => covers(grant, before));
  for (const gained of configured.filter((grant) => covers(grant, after) && !covers(grant, before))) {
    const hasItsProfiles = ({ profiles }: Grant): boolean =>
      !profiles || (gained.profiles !== undefined && allowsAll(profiles, gained.profiles));
    const isHeld = (scope: Scope): boolean =>
      own.some(
        (grant) => givesScope(grant, scope) && (scope === "read" || scope === "secrets" || hasItsProfiles(grant)),
      );
    const scope = gained.scopes.find((given) => !isHeld(given));
    if (scope)
      refuseFor(
        actor,
        `may not set these labels: they give others the right to ${rightOf[scope]}, beyond its own rights here`,
      );
  }
}
