// Compiles the sources into dist/, one file for each. Type declarations come from `tsc -p tsconfig.build.json`.
import { createHash } from "node:crypto";
import { chmod, mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { build } from "esbuild";

const folders = ["activities", "cli", "client", "model", "programs", "store", "worker", "workflows"];

/** Swaps the file in whole, and only when it changed, so that a build never disturbs a running process. */
async function emit(path: string, text: string): Promise<void> {
  if ((await readFile(path, "utf8").catch(() => null)) === text) return;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(`${path}.${process.pid}`, text);
  if (text.startsWith("#!")) await chmod(`${path}.${process.pid}`, 0o755);
  await rename(`${path}.${process.pid}`, path);
}

const common = {
  outdir: "dist",
  outbase: ".",
  format: "esm",
  target: "node20",
  write: false,
  logLevel: "error",
} as const;
const { outputFiles } = await build({
  entryPoints: ["index.ts", ...folders.map((folder) => `${folder}/**/*.ts`)],
  ...common,
});

// A runner starts for every engine step, and as one file it loads several times faster.
const runner = await build({
  entryPoints: ["activities/engine/runner/main.ts", "activities/engine/runner/watchdog-main.ts"],
  ...common,
  bundle: true,
  platform: "node",
  banner: { js: `/* Includes parts of Kysely.\n\n${await readFile("node_modules/kysely/LICENSE", "utf8")}*/` },
});
const texts = new Map([...outputFiles, ...runner.outputFiles].map(({ path, text }) => [path, text]));
for (const [path, text] of texts) await emit(path, text);

// The workflows ship as a bundle, since Temporal's bundler does not compile under node_modules. It is slow, so it
// runs only when what goes into the bundle has changed.
const inputs = outputFiles.filter(({ path }) => /dist\/(workflows|model)\//.test(path)).map(({ text }) => text);
const { dependencies } = JSON.parse(await readFile("package.json", "utf8")) as { dependencies: object };
const stamp = `// ${createHash("sha256")
  .update(JSON.stringify([inputs, dependencies]))
  .digest("hex")}`;
if (!(await readFile("dist/workflow-bundle.stamp", "utf8").catch(() => "")).includes(stamp)) {
  const { bundleWorkflowCode, DefaultLogger } = await import("@temporalio/worker");
  const workflowsPath = resolve("dist/workflows/index.js");
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger("ERROR") });
  await emit("dist/workflow-bundle.js", code);
  await emit("dist/workflow-bundle.stamp", stamp);
}
