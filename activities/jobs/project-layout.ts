// Adds to a run's layout what a Pulumi project needs and a module does not.
import { execa } from "execa";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { COPY } from "../../engine/workspace/copy.js";
import type { Layout } from "../../engine/workspace/workspace.js";
import { asText } from "../../programs/files/listing.js";
import { pathOnDisk } from "../../programs/packages/installed.js";
import { stackFilePath, type Project } from "../../programs/project.js";
import { withAccess } from "../../programs/sandbox/sandbox.js";
import type { OpenProject } from "../../service/versions/open.js";
import type { Session } from "../session/session.js";
import { planCopy } from "./copy-plan.js";

const POETRY_TIMEOUT_MS = 60_000;

/**
 * Pulumi runs `git status` in every update. A copied file has the size and time that git's index remembers, but
 * another inode, so without these settings git would read the whole checkout each time.
 */
const gitSettings: Record<string, string> = {
  GIT_CONFIG_COUNT: "2",
  GIT_CONFIG_KEY_0: "core.checkStat",
  GIT_CONFIG_VALUE_0: "minimal",
  GIT_CONFIG_KEY_1: "core.trustctime",
  GIT_CONFIG_VALUE_1: "false",
};

/** Without `stackFileText`, the stack's own file is used as it is. */
export async function projectLayout(
  session: Session,
  { version, files, project }: OpenProject,
  { stackFolder, stackFileText, needsProgram }: { stackFolder: string; stackFileText?: string; needsProgram: boolean },
): Promise<Layout> {
  const { layout, stack, context } = session;
  const copy = await planCopy(context, version, files, needsProgram);
  const env = { ...gitSettings, ...runtimeVariables(project), ...layout.env };

  const installed = copy.layers.length > 1 ? version.layout.installs.find((plan) => plan.venv)?.venv : undefined;
  if (installed) {
    env.VIRTUAL_ENV = join(stackFolder, COPY, asText(installed));
    env.PATH = [join(env.VIRTUAL_ENV, "bin"), env.PATH].join(delimiter);
  } else if (files.place && project.toolchain === "poetry") {
    const poetryEnvironment = await findPoetryEnvironment(session, pathOnDisk(files.place, version.layout.entry));
    if (poetryEnvironment) env.VIRTUAL_ENV = poetryEnvironment;
  }

  const path = stackFilePath(project, stack.stack);
  const stackFile = stackFileText === undefined ? undefined : { path, text: stackFileText };
  const folder = `.${asText(version.layout.entry)}`;
  const sandbox = layout.sandbox && withAccess(layout.sandbox, "read", [installed ? undefined : env.VIRTUAL_ENV]);
  return { ...layout, env, sandbox, stackFolder, copy, project: { folder, stackFile } };
}

/** Pulumi sets these variables for dynamic providers only when it starts the language host itself. */
function runtimeVariables({ options }: Project): Record<string, string> {
  const entries = Object.entries(options).filter(([, value]) => typeof value !== "object");
  return Object.fromEntries(
    entries.map(([name, value]) => [
      `PULUMI_RUNTIME_${name.toUpperCase()}`,
      typeof value === "string" ? value : JSON.stringify(value),
    ]),
  );
}

/**
 * Poetry names a virtual environment that it keeps outside the project after the project's path, so it would not find
 * it from the copy. It is asked in the original folder, and then told through VIRTUAL_ENV.
 */
async function findPoetryEnvironment({ context, layout }: Session, folder: string): Promise<string | undefined> {
  if (existsSync(join(folder, ".venv"))) return undefined;
  const { HOME, XDG_CACHE_HOME, XDG_CONFIG_HOME, XDG_DATA_HOME } = context.settings.env;
  const result = await execa("poetry", ["env", "info", "--path"], {
    cwd: folder,
    env: { ...layout.env, HOME, XDG_CACHE_HOME, XDG_CONFIG_HOME, XDG_DATA_HOME },
    extendEnv: false,
    timeout: POETRY_TIMEOUT_MS,
    // If Poetry is missing or has no environment, Pulumi's language host says so.
    reject: false,
  });
  return result.failed ? undefined : result.stdout.trim();
}
