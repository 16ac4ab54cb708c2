// A grant is a set of scopes on some stacks. An actor may do whatever any of its grants allows.
import { intersection } from "es-toolkit/array/intersection";
import { uniq } from "es-toolkit/array/uniq";
import { xor } from "es-toolkit/array/xor";

export const scopes = ["read", "deploy", "approve", "secrets", "admin", "preview", "signup"] as const;
export type Scope = (typeof scopes)[number];

export const roles = {
  viewer: ["read"],
  deployer: ["read", "deploy"],
  approver: ["read", "approve"],
  maintainer: ["read", "deploy", "approve", "secrets"],
  admin: ["read", "deploy", "approve", "secrets", "admin"],
} as const satisfies Record<string, Scope[]>;

/** The role that has exactly these scopes, if there is one. */
export function roleOf(given: readonly string[]): string | undefined {
  return Object.entries(roles).find(([, own]) => xor(own, given).length === 0)?.[0];
}

/** A limit that is absent allows everything. */
export interface Grant {
  scopes: readonly Scope[];
  projects?: string[];
  /** The credential profiles that it may have Stackyard use. */
  profiles?: string[];
  /** The labels that a stack must have. */
  selector?: string;
  /** For the scope `signup`: the programs whose inputs it may set. */
  programs?: string[];
  /** For the scope `signup`: what a stack gets when it is made. */
  newStacks?: { profiles?: string[]; labels?: Record<string, string> };
}

/** The stacks that a list may show: those that fit any one entry. Undefined for all. */
export type Reach = Pick<Grant, "projects" | "selector">[] | undefined;

/** `deploy` includes these scopes. */
const narrowScopes: Scope[] = ["preview", "signup"];

export function givesScope(grant: Grant, scope: Scope): boolean {
  return grant.scopes.includes(scope) || (narrowScopes.includes(scope) && grant.scopes.includes("deploy"));
}

/** Whether a limit lets all these names through. */
export function allowsAll(limit: readonly string[] | undefined, names: readonly string[] = []): boolean {
  return limit === undefined || names.every((name) => limit.includes(name));
}

/** A token's effective grants: its own grant, narrowed to each grant of its maker. */
export function withinGrants(own: Grant, makers: Grant[]): Grant[] {
  return makers.map((maker) => overlap(own, maker)).filter((grant) => grant.scopes.length > 0);
}

function overlap(own: Grant, maker: Grant): Grant {
  const inBoth = (scope: Scope): boolean => givesScope(own, scope) && givesScope(maker, scope);
  const partsOfDeploy = own.scopes.includes("deploy") && !inBoth("deploy") ? narrowScopes : [];
  const terms = [own.selector, maker.selector].flatMap((selector) => selector?.split(",") ?? []);
  const makerDeploys = maker.scopes.includes("deploy");
  return {
    scopes: uniq([...own.scopes, ...partsOfDeploy]).filter(inBoth),
    projects: narrower(own.projects, maker.projects),
    profiles: narrower(own.profiles, maker.profiles),
    selector: uniq(terms).join(",") || undefined,
    // A maker that cannot choose a stack's program or profiles cannot choose them for its token either.
    programs: makerDeploys ? own.programs : narrower(own.programs, maker.programs),
    newStacks: makerDeploys ? own.newStacks : maker.newStacks,
  };
}

function narrower(a: string[] | undefined, b: string[] | undefined): string[] | undefined {
  return a && b ? intersection(a, b) : (a ?? b);
}
