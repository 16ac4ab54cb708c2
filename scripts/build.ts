// Compiles the sources into dist/, one file for each. Type declarations come from `tsc -p tsconfig.build.json`.
import { createHash } from "node:crypto";
import { chmod, mkdir, readdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { build, type Metafile, type OutputFile } from "esbuild";

const folders = [
  "activities",
  "api",
  "catalogue",
  "cli",
  "client",
  "engine",
  "health",
  "kubernetes",
  "model",
  "programs",
  "service",
  "store",
  "worker",
  "workflows",
];

/** Replaces the file in one step, and only if it has changed, so that a build never disturbs a running process. */
async function emit(path: string, text: string): Promise<void> {
  if ((await readIfPresent(path)) === text) return;
  const temporary = `${path}.${process.pid}`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(temporary, text);
  if (text.startsWith("#!")) await chmod(temporary, 0o755);
  await rename(temporary, path);
}

function readIfPresent(path: string): Promise<string | undefined> {
  return readFile(path, "utf8").catch(() => undefined);
}

const commonOptions = {
  outdir: "dist",
  outbase: ".",
  format: "esm",
  target: "node20",
  write: false,
  logLevel: "error",
} as const;

async function compileSources(): Promise<OutputFile[]> {
  const entryPoints = ["index.ts", ...folders.map((folder) => `${folder}/**/*.ts`)];
  const { outputFiles } = await build({ ...commonOptions, entryPoints });
  return outputFiles;
}

/** A runner and its watchdog start often, and as one file each they load several times faster. */
async function bundle(entryPoint: string): Promise<OutputFile[]> {
  const options = { ...commonOptions, entryPoints: [entryPoint], bundle: true, platform: "node" as const };
  // The first pass only finds out which libraries go in.
  const { metafile } = await build({ ...options, metafile: true });
  const { outputFiles } = await build({ ...options, banner: { js: await creditsFor(metafile) } });
  return outputFiles;
}

/** The licence of each library that a bundle has code from. A library without a licence file fails the build. */
async function creditsFor(metafile: Metafile): Promise<string> {
  const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
  const packageFolders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const credits: string[] = [];
  for (const folder of packageFolders) {
    const licence = (await readdir(folder)).find((name) => /^licen[cs]e/i.test(name));
    if (!licence) throw new Error(`${folder} is bundled, and has no licence file to credit`);
    const name = folder.split("node_modules/").at(-1);
    credits.push(`/* Includes parts of ${name}.\n\n${await readFile(join(folder, licence), "utf8")}*/`);
  }
  return credits.join("\n");
}

/**
 * The workflows ship as a bundle, since Temporal's bundler does not compile under node_modules. The bundler is slow, so
 * it runs only when what goes into the bundle has changed.
 */
async function bundleWorkflows(compiled: OutputFile[]): Promise<void> {
  const sources = compiled.filter(({ path }) => /dist\/(workflows|model)\//.test(path)).map(({ text }) => text);
  const { dependencies } = JSON.parse(await readFile("package.json", "utf8")) as { dependencies: object };
  const inputs = JSON.stringify([sources, dependencies]);
  const stamp = createHash("sha256").update(inputs).digest("hex");
  if ((await readIfPresent("dist/workflow-bundle.stamp")) === stamp) return;

  const { bundleWorkflowCode, DefaultLogger } = await import("@temporalio/worker");
  const workflowsPath = resolve("dist/workflows/index.js");
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger("ERROR") });
  await emit("dist/workflow-bundle.js", code);
  await emit("dist/workflow-bundle.stamp", stamp);
}

const compiled = await compileSources();
const bundles = [...(await bundle("engine/runner/main.ts")), ...(await bundle("engine/runner/watchdog-main.ts"))];
// A bundle takes the place of the compiled file that has the same path.
const textByPath = new Map([...compiled, ...bundles].map(({ path, text }) => [path, text]));
for (const [path, text] of textByPath) await emit(path, text);
await bundleWorkflows(compiled);
