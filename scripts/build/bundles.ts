// Node takes longer to find and link an ES module than to run it. So the processes that start often are bundled.
import { build, type BuildOptions, type Plugin } from "esbuild";
import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { creditsFor, type BuiltFile } from "./files.js";

/** The code that several entry points share, or that a command loads only when it runs. */
export const CHUNKS = "dist/chunks";

export const commonOptions = {
  outdir: "dist",
  outbase: ".",
  format: "esm",
  target: "node20",
  write: false,
  logLevel: "error",
} as const;

/**
 * The libraries that go into the CLI's bundle: those that consist of many files. Zod stays out, since the service
 * shares it with the catalogue's programs.
 */
const inCli = ["@exodus/bytes", "es-toolkit", "execa", "jose", "kysely", "semver", "yaml"];

/** A CommonJS library in a bundle of ES modules still calls `require` for Node's own modules. */
const defineRequire = 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);';

/** What a runner imports only when it needs it stays a file of its own. */
const lazyImports: Plugin = {
  name: "lazy imports",
  setup(bundler) {
    bundler.onResolve({ filter: /\/(pulumi|landlock)\.js$/ }, ({ path, kind }) =>
      kind === "dynamic-import" ? { path, external: true } : null,
    );
  },
};

/** The licences of the bundled libraries go at the end of the first entry point. */
async function bundle(entryPoints: string[], options: BuildOptions): Promise<BuiltFile[]> {
  const all = { ...options, ...commonOptions, format: options.format ?? "esm", entryPoints };
  const { outputFiles, metafile } = await build({ ...all, bundle: true, platform: "node", metafile: true });
  const credited = Object.keys(metafile.outputs).find((path) => metafile.outputs[path]?.entryPoint === entryPoints[0]);
  const credits = await creditsFor(metafile);
  return outputFiles.map(({ path, text }) => ({
    path,
    text: path === resolve(credited ?? "") ? text + credits : text,
  }));
}

export async function makeBundles(): Promise<BuiltFile[]> {
  const { dependencies } = JSON.parse(await readFile("package.json", "utf8")) as { dependencies: object };
  const external = Object.keys(dependencies).filter((name) => !inCli.includes(name));
  const inChunks = { splitting: true, chunkNames: "chunks/[name]-[hash]" };
  const asOneFile = ["engine/runner/main.ts", "engine/runner/watchdog-main.ts", "engine/host/main.ts"];
  const bundles = await Promise.all([
    ...asOneFile.map((entryPoint) => bundle([entryPoint], { plugins: [lazyImports] })),
    bundle(["cli/main.ts"], { ...inChunks, external, banner: { js: defineRequire } }),
    // A program's `stackyard`, and the inspector that loads programs, share one Zod.
    bundle(["programs/loader/inspector-main.ts", "index.ts", "client/sdk/index.ts"], inChunks),
    // Node loads CommonJS without waiting for an event, which the sandbox's launcher relies on. The other two run with
    // a project's own `nodeargs`, whose loaders would compile an ES module of ours too.
    bundle(["programs/sandbox/launcher.ts", "programs/loader/compile-main.ts", "engine/host/project-main.ts"], {
      format: "cjs",
      outExtension: { ".js": ".cjs" },
      external: ["koffi"],
    }),
  ]);
  return bundles.flat();
}
