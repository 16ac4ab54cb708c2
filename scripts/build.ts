// Compiles the sources into dist/, one file for each. Type declarations come from `tsc -p tsconfig.build.json`.
import { build } from "esbuild";
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { basename, resolve } from "node:path";
import { CHUNKS, commonOptions, makeBundles } from "./build/bundles.js";
import { buildConsole } from "./build/console.js";
import { emit, readIfPresent, removeAllBut, type BuiltFile } from "./build/files.js";

const folders = [
  "activities",
  "api",
  "catalogue",
  "cli",
  "client",
  "engine",
  "files",
  "health",
  "kubernetes",
  "model",
  "network",
  "programs",
  "server",
  "service",
  "state",
  "store",
  "worker",
  "workflows",
];

async function compileSources(): Promise<BuiltFile[]> {
  const entryPoints = ["index.ts", ...folders.map((folder) => `${folder}/**/*.ts`)];
  const { outputFiles } = await build({ ...commonOptions, entryPoints });
  return outputFiles;
}

/**
 * The workflows ship as a bundle, since Temporal's bundler does not compile under node_modules. The bundler is slow, so
 * it runs only when what goes into the bundle has changed.
 */
async function bundleWorkflows(compiled: BuiltFile[]): Promise<void> {
  const sources = compiled.filter(({ path }) => /dist\/(workflows|model)\//.test(path)).map(({ text }) => text);
  const { dependencies } = JSON.parse(await readFile("package.json", "utf8")) as { dependencies: object };
  const inputs = JSON.stringify([sources, dependencies]);
  const stamp = createHash("sha256").update(inputs).digest("hex");
  if ((await readIfPresent("dist/workflow-bundle.stamp"))?.toString() === stamp) return;

  const { bundleWorkflowCode, DefaultLogger } = await import("@temporalio/worker");
  const workflowsPath = resolve("dist/workflows/index.js");
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger("ERROR") });
  await emit("dist/workflow-bundle.js", code);
  await emit("dist/workflow-bundle.stamp", stamp);
}

const [compiled, bundles] = await Promise.all([compileSources(), makeBundles()]);
// A bundle takes the place of the compiled file that has the same path.
const textByPath = new Map([...compiled, ...bundles].map(({ path, text }) => [path, text]));
for (const [path, text] of textByPath) await emit(path, text);
await removeAllBut(
  CHUNKS,
  bundles.map(({ path }) => basename(path)),
);
await emit("dist/engine/host/python-main.py", await readFile("engine/host/python-main.py"));
await Promise.all([bundleWorkflows(compiled), buildConsole()]);
