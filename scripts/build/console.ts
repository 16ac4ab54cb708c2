// Bundles the console into dist/console: one page, and assets whose names have the hash of their content.
import { build, type Metafile, type Plugin } from "esbuild";
import { readFile } from "node:fs/promises";
import { basename, join, resolve, sep } from "node:path";
import { gzipSync } from "node:zlib";
import { creditsFor, emit, removeAllBut } from "./files.js";

const assets = "dist/console/assets";

/** The model's files only declare things, so one that the console does not use is left out, with all its schemas. */
const pureModel: Plugin = {
  name: "pure model",
  setup(bundler) {
    bundler.onResolve({ filter: /^\..*\.js$/ }, ({ path, resolveDir }) => {
      const file = resolve(resolveDir, path).replace(/\.js$/, ".ts");
      return file.startsWith(resolve("model") + sep) ? { path: file, sideEffects: false } : null;
    });
  },
};

/** Zod is large, and tries to compile code as it starts, which the console's content security policy forbids. */
function requireNoZod({ outputs }: Metafile): void {
  const inputs = Object.values(outputs).flatMap((output) => Object.keys(output.inputs));
  if (!inputs.some((path) => path.includes("node_modules/zod/"))) return;
  throw new Error("The console uses something from a file of model/ that has a schema. Move it to a file without one.");
}

export async function buildConsole(): Promise<void> {
  const { outputFiles, metafile } = await build({
    entryPoints: ["console/main.tsx", "console/styles/main.css", "console/icon.svg"],
    outdir: assets,
    entryNames: "[name]-[hash]",
    bundle: true,
    minify: true,
    format: "esm",
    target: ["chrome123", "firefox120", "safari17.5"],
    loader: { ".woff2": "file", ".svg": "copy" },
    plugins: [pureModel],
    legalComments: "none",
    metafile: true,
    write: false,
    logLevel: "error",
  });
  requireNoZod(metafile);

  let page = await readFile("console/index.html", "utf8");
  const names = ["licences.txt"];
  for (const { path, contents } of outputFiles) {
    const name = basename(path);
    await emit(path, contents);
    await emit(`${path}.gz`, gzipSync(contents));
    names.push(name, `${name}.gz`);
    page = page.replace(`/assets/${name.replace(/-\w+\./, ".")}`, `/assets/${name}`);
  }
  await emit(join(assets, "licences.txt"), await creditsFor(metafile));
  await emit("dist/console/index.html", page);
  await removeAllBut(assets, names);
}
