import { delimiter, dirname, join } from "node:path";
import { COPY } from "../../engine/workspace/copy.js";
import { stackFolderOf } from "../../engine/workspace/stack-folder.js";
import type { Layout } from "../../engine/workspace/workspace.js";
import { orRefusal, StackyardError } from "../../model/errors.js";
import { asText } from "../../programs/files/listing.js";
import { foldersUpTo } from "../../programs/files/paths.js";
import type { ModuleCode } from "../../programs/loader/load.js";
import type { NodeProject } from "../../programs/loader/node-project.js";
import { withAccess } from "../../programs/sandbox/sandbox.js";
import type { OpenVersion } from "../../programs/versions/open.js";
import { openIfItHasPackages } from "../../service/versions/open.js";
import { inlineStackFile, stackFile } from "../config/stack-file.js";
import { showingVersion } from "../session/layout.js";
import type { Session } from "../session/session.js";
import { planCopy } from "./copy-plan.js";
import { moduleFolderOf } from "./module-folder.js";
import { projectLayout } from "./project-layout.js";

interface RunLayout {
  layout: Layout;
  /** The module for the program host to serve. */
  moduleCode?: ModuleCode;
}

/**
 * The layout for a preview, refresh, up or destroy: the stack's folder, with its config and its program's files.
 * `version` is given if the run needs the program.
 */
export async function runLayout(session: Session, version?: OpenVersion, node?: NodeProject): Promise<RunLayout> {
  const { context, stack, userProject, layout, spec } = session;
  const stackFolder = stackFolderOf(context.runsRoot, stack.id);
  const stackFileText = await stackFile(session);
  if (userProject) {
    const run = { stackFolder, stackFileText, needsProgram: version !== undefined };
    const own = await projectLayout(session, userProject, run);
    // Stackyard's own packages must not stand in for one that the project lacks.
    if (node && !node.borrowsSdk) delete own.env.NODE_PATH;
    return { layout: showingVersion(own, { ...userProject.files, prepared: node?.prepared }) };
  }

  const files = { ...layout.files };
  if (stackFileText !== undefined) files[inlineStackFile(stack.stack)] = stackFileText;
  const opened = version ?? (await orRefusal(openIfItHasPackages(context, spec)));
  const usable = opened instanceof StackyardError ? undefined : opened;
  const env = withPackages(layout.env, usable);
  const base = showingVersion({ ...layout, env, files, stackFolder }, usable?.files);
  if (!version || version.entry.kind === "project") return { layout: base };

  const { moduleCode } = version.entry;
  const folder = await moduleFolderOf(session, version);
  if (folder.kind === "none" || !version.files) return { layout: base, moduleCode };
  const runningIn = (root: string): ModuleCode => ({
    file: root + asText(version.layout.entry),
    compiled: moduleCode.compiled && { ...moduleCode.compiled, root },
  });
  if (folder.kind === "own") {
    const sandbox = base.sandbox && withAccess(base.sandbox, "read", folder.reads);
    return { layout: { ...base, sandbox }, moduleCode: runningIn(folder.root) };
  }
  const copy = await planCopy(context, version, version.files, true);
  return { layout: { ...base, copy }, moduleCode: runningIn(join(stackFolder, COPY)) };
}

/** A dynamic provider runs in a process of its own, also in a destroy, and loads the program's packages by name. */
function withPackages(env: Layout["env"], version: OpenVersion | undefined): Layout["env"] {
  const prepared = version?.files?.prepared;
  if (!prepared) return env;
  const folders = foldersUpTo(dirname(version.entry.path), prepared.folder).map((top) => join(top, "node_modules"));
  return { ...env, NODE_PATH: [...folders, env.NODE_PATH].join(delimiter) };
}
