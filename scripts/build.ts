// Compiles the sources into dist/, one file for each. Type declarations come from `tsc -p tsconfig.build.json`.
import { chmod, mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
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

const { outputFiles } = await build({
  entryPoints: ["*.ts", ...folders.map((folder) => `${folder}/**/*.ts`)],
  outdir: "dist",
  outbase: ".",
  format: "esm",
  target: "node20",
  write: false,
  logLevel: "error",
});
for (const file of outputFiles) await emit(file.path, file.text);
