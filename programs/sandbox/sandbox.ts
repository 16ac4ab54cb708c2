// What a process in the sandbox may do. It starts with no access to any file, and gets only the paths named here.
// A runner bundles this file.
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isWithin } from "../files/paths.js";

type Access = "read" | "write" | "none";

export interface PathRule {
  path: string;
  access: Access;
}

export interface SandboxLauncher {
  /** The command that confines itself, and then executes another. See launcher.ts. */
  command: string[];
  closedPorts: number[];
}

export interface Sandbox {
  launcher: SandboxLauncher;
  /** For each file, the rule with the deepest path applies. Of two with the same path, the later one wins. */
  rules: PathRule[];
}

/** Tells the launcher where a command runs, and which paths it may use. */
export interface Admission {
  rules: PathRule[];
  cwd: string;
  /** For a launcher that was started before its command was known. Without `env`, the command keeps the launcher's. */
  command?: string[];
  env?: Record<string, string>;
}

/** In place of its admission, this has the launcher wait for one on `ADMISSION_FD`. */
export const WAIT = "wait";
export const ADMISSION_FD = 4;
/** In place of the closed ports, this has the launcher take their ruleset from `PORTS_FD`. */
export const SHARED_PORTS = "shared";
export const PORTS_FD = 5;

/** A path that does not exist when the sandbox starts is left out. */
export function withAccess(sandbox: Sandbox, access: Access, paths: (string | undefined)[]): Sandbox {
  const added = paths.flatMap((path) => (path ? [{ path, access }] : []));
  return { ...sandbox, rules: [...sandbox.rules, ...added] };
}

/** What goes before a command to have it run in the sandbox. */
export function wrapperOf(sandbox: Sandbox | undefined, cwd: string): string[] {
  if (!sandbox) return [];
  const { launcher, rules } = sandbox;
  return [
    ...launcher.command,
    JSON.stringify(launcher.closedPorts),
    JSON.stringify({ rules, cwd } satisfies Admission),
  ];
}

/** The command as it is to be run: in the sandbox if there is one, and otherwise as it is. */
export function commandIn(
  sandbox: Sandbox | undefined,
  cwd: string,
  command: string[],
): [file: string, args: string[]] {
  const [file = "", ...args] = [...wrapperOf(sandbox, cwd), ...command];
  return [file, args];
}

/** Returns a test of whether a sandboxed process could read a file, but not write it. */
export function readOnlyTest({ rules }: Sandbox): (file: string) => boolean {
  const shallowestFirst = resolve(rules);
  return (file) => {
    const real = existsSync(file) ? realpathSync(file) : undefined;
    // /proc is refused, since its content depends on which process reads it.
    if (real === undefined || isWithin(real, "/proc")) return false;
    return shallowestFirst.findLast((rule) => isWithin(real, rule.path))?.access === "read";
  };
}

/**
 * Converts the rules for Landlock, where access to a folder covers everything in it. A folder that has a more
 * restricted part is granted entry by entry instead. It goes in `listed`, so that its names can still be read.
 */
export function toGrants(rules: PathRule[]): { granted: PathRule[]; listed: string[] } {
  const resolved = resolve(rules);
  const hidden = resolved.filter(({ access }) => access === "none");
  const lessThan = { read: hidden, write: resolved.filter(({ access }) => access !== "write") };
  const granted: PathRule[] = [];
  const listed: string[] = [];
  const grant = (path: string, access: "read" | "write"): void => {
    const inside = path === "/" ? path : `${path}/`;
    if (!lessThan[access].some((rule) => rule.path.startsWith(inside))) return void granted.push({ path, access });
    listed.push(path);
    for (const entry of readdirSync(path, { withFileTypes: true })) {
      const inner = join(path, entry.name);
      // A link has the access of its target, and a path with a rule of its own has that.
      if (!entry.isSymbolicLink() && !resolved.some((rule) => rule.path === inner)) grant(inner, access);
    }
  };
  for (const { path, access } of resolved) if (access !== "none" && existsSync(path)) grant(path, access);
  return { granted, listed };
}

/** Resolves links in the rules' paths, and sorts them with the shallowest first. */
function resolve(rules: PathRule[]): PathRule[] {
  const byPath = new Map(rules.map(({ path, access }) => [realPathOf(path), access]));
  return [...byPath].map(([path, access]) => ({ path, access })).sort((a, b) => a.path.length - b.path.length);
}

/** Also works for a file that does not exist yet, such as a database's log that must be hidden once it does. */
function realPathOf(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : join(realPathOf(dirname(path)), basename(path));
}
