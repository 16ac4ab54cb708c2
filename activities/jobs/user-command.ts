// The job for a user's own command. It gets what the stack's engine would: the version's files and packages, the
// profiles, the masks and the sandbox.
import { cloneDeepWith, compact } from "es-toolkit";
import { delimiter, join, resolve } from "node:path";
import type { Job } from "../../engine/job.js";
import { COPY } from "../../engine/workspace/copy.js";
import type { Layout } from "../../engine/workspace/workspace.js";
import type { RunIdentity } from "../../model/runs/run.js";
import { isSecretConfig } from "../../model/stacks/config.js";
import { asText, parentOf } from "../../programs/files/listing.js";
import { foldersUpTo } from "../../programs/files/paths.js";
import type { OpenVersion } from "../../programs/versions/open.js";
import { openProgram } from "../../service/versions/open.js";
import { secretTextsIn, unwrapSecrets } from "../../state/secrets/values.js";
import { outputsOf } from "../../state/snapshot.js";
import { showingVersion } from "../session/layout.js";
import type { Session } from "../session/session.js";
import { findRevealedState } from "../state/read.js";
import { planCopy } from "./copy-plan.js";
import { projectLayout } from "./project-layout.js";
import { jobFor } from "./pulumi-command.js";

/** An engine may need far longer, to finish the calls that it has sent to a cloud. */
const LONGEST_GRACE_MS = 30_000;

export interface Command {
  run: string[];
  timeoutSeconds: number;
  /** Besides those that every command gets. */
  variables?: Record<string, string>;
}

/** The command's workspace is made at `stackFolder`. */
export async function commandJob(
  session: Session,
  run: RunIdentity,
  command: Command,
  stackFolder: string,
): Promise<Job> {
  const { context, stack, spec } = session;
  const version = await openProgram(context, spec);
  const layout = await versionLayout(session, version, stackFolder);
  // The state is read anew, since an `up` that has just ended may have made a password.
  const state = await findRevealedState(session);
  const given = {
    INPUTS: cloneDeepWith(spec.inputs, (value) => (isSecretConfig(value) ? value.value : undefined)),
    SECRETS: spec.secrets,
    OUTPUTS: state ? unwrapSecrets(outputsOf(state)) : {},
  };
  const files = { ...layout.files };
  const env: Layout["env"] = { ...layout.env, ...command.variables };
  for (const [name, values] of Object.entries(given)) {
    const path = `../${name.toLowerCase()}.json`;
    files[path] = JSON.stringify(values);
    env[`STACKYARD_${name}_FILE`] = path;
  }
  env.STACKYARD_STACK = stack.id;
  env.STACKYARD_VERSION = version.id;
  env.PATH = compact([...toolFolders(session, layout, stackFolder), env.PATH]).join(delimiter);
  // Stackyard's own packages must not stand in for one that the version lacks.
  if (!session.profiles.env.NODE_PATH) delete env.NODE_PATH;

  const job = jobFor(session, run, []);
  const timeoutMs = command.timeoutSeconds * 1000;
  const graceMs = Math.min(job.graceMs, LONGEST_GRACE_MS);
  const renewals = await session.signTokens(timeoutMs + graceMs);
  return {
    ...job,
    command: command.run,
    layout: { ...layout, env, files },
    codeFolders: [join(stackFolder, COPY)],
    state: undefined,
    sensitive: [...job.sensitive, ...renewals.map(({ token }) => token)],
    stateSecrets: [...session.stateSecrets, ...secretTextsIn(state)],
    renewals,
    timeoutMs,
    graceMs,
  };
}

/** A copy of the version, in which the working directory is the project's folder or the module's. */
async function versionLayout(session: Session, version: OpenVersion, stackFolder: string): Promise<Layout> {
  const { entry, files } = version;
  if (!files) return { ...session.layout, stackFolder };
  if (entry.kind === "project") {
    const run = { stackFolder, needsProgram: true };
    return showingVersion(await projectLayout(session, { version, files, project: entry.project }, run), files);
  }
  const copy = await planCopy(session.context, version, files, true);
  const project = { folder: `.${asText(parentOf(version.layout.entry))}` };
  return showingVersion({ ...session.layout, stackFolder, copy, project }, files);
}

/** Where the version's packages keep their programs, such as `prisma` or `alembic`. */
function toolFolders({ userProject }: Session, { env, project }: Layout, stackFolder: string): string[] {
  if (!project) return [];
  const top = join(stackFolder, COPY);
  const cwd = resolve(top, project.folder);
  const virtualenv = env.VIRTUAL_ENV ?? userProject?.project.virtualenv;
  const ofNode = foldersUpTo(cwd, top).map((folder) => join(folder, "node_modules", ".bin"));
  return virtualenv ? [resolve(cwd, virtualenv, "bin"), ...ofNode] : ofNode;
}
