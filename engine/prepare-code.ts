// All that a version needs on this host before it can run. Each part is done once, however many runs ask for it.
import { StackyardError } from "../model/errors.js";
import type { Plugin } from "../model/run.js";
import type { Checked } from "../programs/check.js";
import { prepareNodeProject, runsOnOwnHost, type NodeProject } from "../programs/loader/node-project.js";
import { pluginsOfPython } from "../programs/packages/plugins.js";
import { setVersionError } from "../store/versions.js";
import { installPackages } from "./project/copy-plan.js";
import type { Session } from "./session.js";

export interface PreparedCode {
  /** The providers that its packages or its module ask for. */
  plugins: Plugin[];
  /** Present if Stackyard's own host runs it as a Node project. */
  node?: NodeProject;
}

export async function prepareCode({ context, layout }: Session, { version, plugins }: Checked): Promise<PreparedCode> {
  const { entry, files } = version;
  if (entry.kind !== "project" || !files) return { plugins };
  const installs = await installPackages(context, version, true);
  const mayDownload = !/^(1|true)$/i.test(layout.env.PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION ?? "");
  if (!runsOnOwnHost(entry.project, layout.env)) {
    return { plugins: mayDownload ? pluginsOfPython(version, entry.project, installs) : [] };
  }

  const node = await prepareNodeProject(context.library, version.layout, files, entry.project, layout.env);
  await setVersionError(context.store.db, version.id, node.error ?? null);
  if (node.error) throw new StackyardError("program_failed", node.error);
  return { plugins: mayDownload ? node.plugins : [], node };
}
