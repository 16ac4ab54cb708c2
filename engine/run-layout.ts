import { delimiter, join } from "node:path";
import { StackyardError } from "../model/errors.js";
import { asText, entryPath } from "../programs/files/listing.js";
import type { ModuleSource } from "../programs/load.js";
import { placeFiles } from "../programs/registry/bundle.js";
import { runsInPlace, type OpenVersion } from "../programs/versions/open.js";
import { orRefusal } from "../service/refusal.js";
import { openIfItHasPackages } from "../service/versions/open.js";
import { inlineStackFile, stackFile } from "./config/stack-file.js";
import type { Context } from "./context.js";
import { placeInCopy, planCopy } from "./project/copy-plan.js";
import { COPY } from "./project/copy.js";
import { projectLayout } from "./project/layout.js";
import type { CopyPlan } from "./project/originals.js";
import { showingVersion } from "./sandbox.js";
import type { Session } from "./session.js";
import { stackFolderOf } from "./stack-folder.js";
import type { Layout } from "./workspace.js";

export interface RunLayout {
  layout: Layout;
  /** The module for the program host to serve. */
  source?: ModuleSource;
}

/**
 * The workspace of a preview, refresh, up or destroy: in the stack's own folder, with its config and its program's files.
 * `version` is given if the run needs the program.
 */
export async function runLayout(session: Session, version: OpenVersion | undefined): Promise<RunLayout> {
  const { context, stack, userProject, layout, spec } = session;
  const stackFolder = stackFolderOf(context.runsRoot, stack.id);
  const stackFileText = await stackFile(session);
  if (userProject) {
    const run = { stackFolder, stackFileText, needsProgram: version !== undefined };
    return { layout: showingVersion(await projectLayout(session, userProject, run), userProject.files) };
  }

  const files = { ...layout.files };
  if (stackFileText !== undefined) files[inlineStackFile(stack.stack)] = stackFileText;
  const opened = version ?? (await orRefusal(openIfItHasPackages(context, spec)));
  const versionFiles = opened instanceof StackyardError ? undefined : opened?.files;
  const env = withPackages(layout.env, opened);
  const { source, copy } = version ? await placeModule(context, version, join(stackFolder, COPY)) : {};
  return { layout: showingVersion({ ...layout, env, files, stackFolder, copy }, versionFiles), source };
}

/** A dynamic provider runs in a process of its own, also in a destroy, and loads the program's packages by name. */
function withPackages(env: Layout["env"], version: OpenVersion | StackyardError | undefined): Layout["env"] {
  if (version instanceof StackyardError || !version?.files?.packages) return env;
  const folder = version.files.packages.folder + asText(version.layout.installs[0]?.folder ?? "");
  return { ...env, NODE_PATH: [join(folder, "node_modules"), env.NODE_PATH].join(delimiter) };
}

/** A module that asks where it is gets a copy of its version's files, at the stack's own path. */
async function placeModule(
  context: Context,
  version: OpenVersion,
  copyFolder: string,
): Promise<{ source?: ModuleSource; copy?: CopyPlan }> {
  const { entry, files, bundle, layout } = version;
  if (entry.kind === "project") return {};
  if (!files || !bundle || bundle.placed.length === 0) return { source: entry.source };
  const { mirror, tree } = files;
  if (await runsInPlace(context.library.reader, layout, files, bundle)) {
    return { source: { ...entry.source, code: placeFiles(bundle, (file) => mirror.outer(file)) } };
  }

  const copy = await planCopy(context, version, files, true);
  const placeOf = (file: string): string =>
    (mirror.isOwn(file) ? placeInCopy(copy, copyFolder, entryPath(tree.folder, file)) : undefined) ??
    mirror.outer(file);
  return { source: { ...entry.source, code: placeFiles(bundle, placeOf) }, copy };
}
