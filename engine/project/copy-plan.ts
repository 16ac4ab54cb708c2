// Plans the copy of a version's files in which a run works.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { StackyardError } from "../../model/errors.js";
import { checkoutOf, checkoutOptionsOf, type Checkout } from "../../programs/files/checkout.js";
import type { Layer } from "../../programs/files/layer.js";
import { asText, entryPath } from "../../programs/files/listing.js";
import { requireLockfile } from "../../programs/packages/unlocked.js";
import { listCovered } from "../../programs/versions/local.js";
import { isSameOnDisk, type OpenVersion, type VersionFiles } from "../../programs/versions/open.js";
import { orRefusal } from "../../service/refusal.js";
import type { Context } from "../context.js";
import { movedPath, type CopyPlan } from "./originals.js";

/** `needsProgram` is false for a refresh or a destroy, which go ahead with whatever files there are. */
export async function planCopy(
  context: Context,
  version: OpenVersion,
  files: VersionFiles,
  needsProgram: boolean,
): Promise<CopyPlan> {
  const { layout, entry } = version;
  const layer = { folder: files.tree.folder, listing: files.tree.listing, from: layout.entry };
  if (needsProgram) await requireUnstoredFiles(context, version, files);
  const checkout = files.onDisk && existsSync(files.onDisk) ? checkoutAround(context, files.onDisk) : undefined;
  // A module that lies directly in a folder such as `/tmp` has nothing around it to copy.
  const isAlone = entry.kind !== "project" && checkout?.project === "";
  if (!checkout || isAlone || !layout.local) {
    // A module loads its packages from where they are installed.
    const installs = entry.kind === "project" ? await installPackages(context, version, needsProgram) : [];
    return { spareName: `program ${entry.info.name}`, version: { ...layer, to: layout.entry }, installs };
  }

  const to = entryPath(checkout.folder, join(checkout.folder, checkout.project));
  const moved = (paths: string[]): string[] => paths.flatMap((path) => movedPath(path, layout.entry, to) ?? []);
  const { covers, leavesOut } = layout.local;
  // What has been added to the program since the version was made is no part of the run.
  const inVersion = new Set(moved(files.tree.entries.map(({ path }) => path)));
  const onDisk = await listCovered(checkout.folder, {
    ...layout.local,
    covers: moved(covers),
    leavesOut: moved(leavesOut),
  });
  const hidden = onDisk.map(({ path }) => path).filter((path) => !inVersion.has(path));
  return { spareName: checkout.folder, checkout: { ...checkout, hidden }, version: { ...layer, to }, installs: [] };
}

function checkoutAround({ settings, pluginsDir, runsRoot }: Context, program: string): Checkout {
  const options = checkoutOptionsOf(settings);
  options.excluded.push(pluginsDir, runsRoot);
  return checkoutOf(program, options);
}

/** Files that were too large to store must still be on the disk, as they were. */
async function requireUnstoredFiles({ library }: Context, version: OpenVersion, files: VersionFiles): Promise<void> {
  for (const entry of files.tree.entries.filter(({ onDisk }) => onDisk)) {
    if (files.onDisk && (await isSameOnDisk(library.reader, files, entry))) continue;
    throw new StackyardError(
      "program_changed",
      `${asText(entry.path.slice(1))} of the version ${version.id} was too large to store, and this worker does not ` +
        "have it as it was. Deploy the latest version, or raise the setting versions.maxMiB.",
    );
  }
}

/** Installs what the version's lockfiles name, unless the program runs amid the operator's own packages. */
export async function installPackages({ library }: Context, version: OpenVersion, required: boolean): Promise<Layer[]> {
  const { files, layout, entry } = version;
  if (!files || files.onDisk || entry.kind !== "project") return [];
  if (required) requireLockfile(files.tree, layout.entry, entry.project, layout.installs);
  const layers: Layer[] = [];
  for (const plan of layout.installs) {
    const result = await orRefusal(library.installs.ensure(plan, files.tree));
    if (!(result instanceof StackyardError)) layers.push(result);
    else if (required) throw result;
  }
  return layers;
}

/** The path in the run's copy of an entry of the version. Undefined for one that the copy does not reach. */
export function placeInCopy({ version }: CopyPlan, copy: string, path: string): string | undefined {
  const moved = version && movedPath(path, version.from, version.to);
  return moved === undefined ? undefined : join(copy, asText(moved));
}
