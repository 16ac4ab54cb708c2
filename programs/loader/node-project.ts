// Prepares a Node project for Stackyard's own program host: how to start it, its compiled code, and its providers.
import { execa } from "execa";
import { randomUUID } from "node:crypto";
import { existsSync, lstatSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { split as splitWords } from "shlex";
import which from "which";
import { z } from "zod";
import { messageOf, StackyardError } from "../../model/errors.js";
import type { Plugin } from "../../model/runs/run.js";
import { excerpt, printable } from "../../model/text/printable.js";
import type { VersionLayout } from "../../model/versions/layout.js";
import { asText } from "../files/listing.js";
import { withLock } from "../files/lock.js";
import { isWithin } from "../files/paths.js";
import { removeFolder } from "../files/remove-folder.js";
import { pickVariables } from "../files/system-variables.js";
import { built } from "../installation.js";
import { dependenciesAt, isInstalled, notInstalledMessage } from "../packages/manifest.js";
import { pluginsOfNode } from "../packages/plugins.js";
import { entryPointOf, type EntryPoint, type Project } from "../project.js";
import { commandIn, withAccess } from "../sandbox/sandbox.js";
import { pathsIn } from "../sandbox/system.js";
import type { CodeCache } from "../versions/code-cache.js";
import { withoutCachePaths } from "../versions/host-cache.js";
import type { VersionFiles } from "../versions/open.js";
import type { Prepared } from "../versions/prepare.js";
import { sha256 } from "../versions/tree.js";
import type { CompileResult } from "./compile-main.js";

/** How Pulumi's own host would start the program. Paths are from the project's folder. */
export interface NodeStart extends EntryPoint {
  /** `node`, and the project's `nodeargs`. */
  command: string[];
  typescript: boolean;
  tsconfig?: string;
  /** The file that holds its `CompiledProject`. It is set once the project has been prepared. */
  compiled?: string;
}

export interface NodeProject {
  start: NodeStart;
  prepared: Prepared;
  /** The project neither installs nor declares `@pulumi/pulumi`, so it gets Stackyard's packages, as a module does. */
  borrowsSdk: boolean;
  plugins: Plugin[];
  /** Why its code does not compile. */
  error?: string;
}

const knownOptions = z.strictObject({
  typescript: z.boolean().default(true),
  tsconfig: z.string().optional(),
  nodeargs: z.string().default(""),
  packagemanager: z.string().optional(),
  production: z.boolean().optional(),
});

/** These variables change the compiler's output. */
const compilerVariables = /^(TS_NODE_\w+|PULUMI_NODEJS_TRANSPILE_ONLY|NODE_OPTIONS)$/;
const COMPILE_TIMEOUT_MS = 15 * 60_000;
const LONGEST_ERROR = 2000;

/** Whether our own host can run the project. One with options that we do not know is left to Pulumi's host. */
export function runsOnOwnHost({ runtime, options }: Project, env: Record<string, string>): boolean {
  return runtime === "nodejs" && knownOptions.safeParse(options).success && !env.PULUMI_LANGUAGE_NODEJS_RUN_PATH;
}

/** Installs, compiles and type-checks the project, or returns the cached result. `env` is the run's environment. */
export async function prepareNodeProject(
  codeCache: CodeCache,
  layout: VersionLayout,
  files: VersionFiles,
  project: Project,
  env: Record<string, string>,
): Promise<NodeProject> {
  const own = await codeCache.prepare(layout, files);
  const start = startOf(project, own.folder + asText(layout.entry), env);
  const cwdIn = ({ folder }: Prepared): string => resolve(folder + asText(layout.entry), start.folder);

  const borrowsSdk = !isInstalled("@pulumi/pulumi", cwdIn(own), own.folder);
  const named = borrowsSdk ? dependenciesAt(cwdIn(own), own.folder) : [];
  const missing = named.find((name) => !isInstalled(name, cwdIn(own), own.folder));
  if (missing) throw new StackyardError("install_failed", notInstalledMessage(missing));
  const prepared = borrowsSdk ? await codeCache.prepare(layout, files, true) : own;
  const cwd = cwdIn(prepared);

  const settings = pickVariables(env, (name) => compilerVariables.test(name));
  const home = join(prepared.home, `project-${sha256(JSON.stringify([layout.entry, start, settings]))}`);
  const summary = `${home}.json`;
  const prepareOnce = async (): Promise<void> => {
    if (existsSync(summary)) return;
    const variables = { ...settings, PATH: env.PATH };
    const { error, ...compiled } = start.typescript
      ? await compile(codeCache, prepared, cwd, start, variables)
      : NOTHING;
    writeFileSync(`${home}.compiled`, JSON.stringify(compiled), { flush: true });
    const plugins = pluginsOfNode(packageFoldersIn(own, cwdIn(own)));
    writeFileSync(`${summary}.new`, JSON.stringify({ error, plugins }), { flush: true });
    renameSync(`${summary}.new`, summary);
  };
  if (!existsSync(summary)) await codeCache.compiles.run(home, () => withLock(home, prepareOnce));

  const found = JSON.parse(readFileSync(summary, "utf8")) as Pick<NodeProject, "error" | "plugins">;
  return { ...found, start: { ...start, compiled: `${home}.compiled` }, prepared, borrowsSdk };
}

const NOTHING: CompileResult = { files: {} };

function startOf(project: Project, projectFolder: string, env: Record<string, string>): NodeStart {
  const { typescript, tsconfig, nodeargs } = knownOptions.parse(project.options);
  const node = which.sync("node", { path: env.PATH, nothrow: true }) ?? process.execPath;
  const entryPoint = entryPointOf(project, projectFolder);
  try {
    return { command: [node, ...splitWords(nodeargs)], ...entryPoint, typescript, tsconfig };
  } catch (error) {
    throw new StackyardError("invalid_file", `The nodeargs of Pulumi.yaml cannot be read: ${messageOf(error)}`);
  }
}

function packageFoldersIn({ folder, entries }: Prepared, cwd: string): string[] {
  const paths = entries.filter(({ path }) => path.endsWith("/node_modules")).map(({ path }) => folder + asText(path));
  return paths.filter((path) => isWithin(path, cwd));
}

/** The project's own compiler and `nodeargs` are its code, so they run in a process of their own, and in the sandbox. */
async function compile(
  { sandbox, signal }: CodeCache,
  prepared: Prepared,
  cwd: string,
  start: NodeStart,
  env: Record<string, string | undefined>,
): Promise<CompileResult> {
  const main = built("programs/loader/compile-main.cjs");
  const scratch = join(prepared.home, `scratch-${randomUUID()}`);
  const resultFile = join(scratch, "result.json");
  mkdirSync(scratch);
  try {
    const reach =
      sandbox && withAccess(withAccess(sandbox, "read", [...prepared.reads, ...pathsIn(env)]), "write", [scratch]);
    const command = [...start.command, main, JSON.stringify({ ...start, root: prepared.folder, resultFile })];
    const ended = await execa(...commandIn(reach, cwd, command), {
      cwd,
      env: { ...env, HOME: scratch, TMPDIR: scratch, TS_NODE_CACHE: "false" },
      extendEnv: false,
      stdio: "ignore",
      reject: false,
      timeout: COMPILE_TIMEOUT_MS,
      killSignal: "SIGKILL",
      cancelSignal: signal,
    });
    signal.throwIfAborted();
    // The result of a killed compiler is not cached, since it says nothing about the code.
    if (ended.isTerminated) throw new StackyardError("program_failed", `Its compiler was ended by ${ended.signal}.`);
    // A project that cannot even start is left to its run, which reports the cause as plain `pulumi` does.
    if (!lstatSync(resultFile, { throwIfNoEntry: false })?.isFile()) return NOTHING;
    const result = JSON.parse(readFileSync(resultFile, "utf8")) as CompileResult;
    return { ...result, error: result.error && excerpt(printable(withoutCachePaths(result.error)), LONGEST_ERROR) };
  } finally {
    await removeFolder(scratch);
  }
}
