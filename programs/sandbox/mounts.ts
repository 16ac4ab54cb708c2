// What a process in bubblewrap can see. It starts from an empty file system, and gets only the paths named here.
// A runner bundles this file.
import { existsSync, realpathSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { isWithin } from "../files/checkout.js";

type Access = "read" | "write" | "none";

interface Mount {
  path: string;
  access: Access;
}

export interface Sandbox {
  /** The path of bubblewrap. */
  bwrap: string;
  /** The deepest one counts for each file, and of two with the same path the later. */
  mounts: Mount[];
}

/**
 * The command is the first process of its own namespace, so nothing that it starts outlives it. The network stays the
 * host's, since a run needs it for its clouds.
 */
const isolation: string[] = [
  ...["--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"],
  ...["--as-pid-1", "--new-session", "--die-with-parent"],
  ...["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"],
];

/** A path that does not exist when the sandbox starts is left out. */
export function withAccess(sandbox: Sandbox, access: Access, paths: (string | undefined)[]): Sandbox {
  const added = paths.flatMap((path) => (path ? [{ path, access }] : []));
  return { ...sandbox, mounts: [...sandbox.mounts, ...added] };
}

/** Bubblewrap's options, which the command follows. */
export function sandboxOptions(sandbox: Sandbox, cwd: string): string[] {
  return [...isolation, ...effectiveMounts(sandbox).flatMap(optionsOf), "--chdir", cwd];
}

/** The command as it is to be run: in the sandbox if there is one, and otherwise as it is. */
export function commandIn(
  sandbox: Sandbox | undefined,
  cwd: string,
  command: string[],
): [file: string, args: string[]] {
  const [file = "", ...args] = sandbox ? [sandbox.bwrap, ...sandboxOptions(sandbox, cwd), "--", ...command] : command;
  return [file, args];
}

/** Gives a test of whether a process in the sandbox could read a file, and could not have put it there. */
export function readOnlyTest(sandbox: Sandbox): (file: string) => boolean {
  const mounts = effectiveMounts(sandbox);
  return (file) => existsSync(file) && accessAt(mounts, realpathSync(file)) === "read";
}

function accessAt(shallowestFirst: Mount[], path: string): Access {
  return shallowestFirst.findLast((mount) => isWithin(path, mount.path))?.access ?? "none";
}

/** Shallowest first, and without those that change nothing. */
function effectiveMounts({ mounts }: Sandbox): Mount[] {
  const found = mounts
    .filter(({ path }) => existsSync(path))
    .map((mount) => ({ ...mount, real: realpathSync(mount.path) }));
  const byPath = new Map<string, Access>();
  for (const { path, real, access } of found) {
    byPath.set(real, access).set(path, access);
    if (access !== "none") continue;
    // A folder that is shown under a link's name holds the hidden file under that name too.
    for (const shown of found.filter((other) => other.path !== other.real && isWithin(real, other.real))) {
      byPath.set(join(shown.path, relative(shown.real, real)), "none");
    }
  }
  const effective: Mount[] = [];
  for (const [path, access] of [...byPath].sort(([a], [b]) => a.length - b.length)) {
    if (accessAt(effective, path) !== access) effective.push({ path, access });
  }
  return effective;
}

function optionsOf({ path, access }: Mount): string[] {
  if (access !== "none") return [access === "read" ? "--ro-bind-try" : "--bind-try", path, path];
  const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory();
  return isFolder ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path];
}
