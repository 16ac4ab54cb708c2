import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createRequire, isBuiltin } from "node:module";
import { dirname, extname, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build, transform, type OnResolveResult, type Plugin } from "esbuild";

export interface Bundle {
  /** One ES module, which imports packages by their absolute URL. */
  code: string;
  /** The source files that went into it. */
  files: string[];
  digest: string;
}

/** A folder inside Stackyard's own package, from which its dependencies resolve. */
const ownFolder: string = dirname(fileURLToPath(import.meta.url));

/** The SDK keeps its state in its modules, so every program gets the program host's copy. */
const isSharedPackage = (specifier: string): boolean => /^@pulumi\/pulumi(\/|$)/.test(specifier);

/**
 * Compiles a program and the files that it imports into one module. That is done once for each change, so a program
 * host needs no TypeScript loader, and the digest covers exactly the code that runs.
 */
export async function bundle(entry: string): Promise<Bundle> {
  const sources = new Map<string, string>();
  const { outputFiles } = await build({
    entryPoints: [entry],
    absWorkingDir: dirname(entry),
    bundle: true,
    write: false,
    format: "esm",
    platform: "node",
    target: `node${process.versions.node}`,
    mainFields: ["main"],
    conditions: [],
    sourcemap: "inline",
    sourceRoot: `${pathToFileURL(dirname(entry)).href}/`,
    sourcesContent: false,
    logLevel: "silent",
    banner: {
      js: `import { createRequire as __createRequire } from "node:module"; const require = __createRequire(${JSON.stringify(entry)});`,
    },
    plugins: [packagesStayOutside, filesKeepTheirPlace(sources)],
  });
  // Neither the folder nor the line endings count, so that every host of a release agrees.
  const texts = [...sources.values()].map((text) => text.replaceAll("\r\n", "\n")).sort();
  return { code: outputFiles[0]?.text ?? "", files: [...sources.keys()], digest: digestOf(texts) };
}

export const digestOf = (value: unknown): string =>
  createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 16);

/** Packages come from the program's own `node_modules`, or else from Stackyard's. */
const packagesStayOutside: Plugin = {
  name: "packages",
  setup(builder) {
    builder.onResolve({ filter: /^[^./]/ }, async ({ path, kind, resolveDir, pluginData }) => {
      if (pluginData === "inner" || isBuiltin(path)) return undefined;
      if (path.startsWith("file:")) return { path, external: true };
      const outside = (file: string): OnResolveResult => ({
        path: kind.startsWith("require") ? file : pathToFileURL(file).href,
        external: true,
      });
      if (/^stackyard(\/|$)/.test(path)) return outside(createRequire(import.meta.url).resolve(path));
      for (const folder of isSharedPackage(path) ? [ownFolder] : [resolveDir, ownFolder]) {
        const found = await builder.resolve(path, { kind, resolveDir: folder, pluginData: "inner" });
        if (found.errors.length > 0) continue;
        const local =
          /\.[mc]?ts$|\.json$/.test(found.path) ||
          (found.path.startsWith(`${resolveDir}/`) && !found.path.includes("node_modules"));
        if (local) return { path: found.path };
        return path.startsWith("@pulumi/") ? { path: found.path, namespace: "sdk" } : outside(found.path);
      }
      return undefined;
    });
    // To import CommonJS, Node first scans its files for their exports, and loads all that an SDK would load lazily.
    builder.onLoad({ filter: /./, namespace: "sdk" }, ({ path }) => ({
      contents: `module.exports = __createRequire(${JSON.stringify(path)})(${JSON.stringify(path)});`,
    }));
  },
};

/** A program may read files that lie beside it, so each source file is told where it really is. */
function filesKeepTheirPlace(sources: Map<string, string>): Plugin {
  return {
    name: "places",
    setup(builder) {
      builder.onLoad({ filter: /./, namespace: "file" }, async ({ path }) => {
        const text = await readFile(path, "utf8");
        sources.set(resolve(path), text);
        if (!/\.[mc]?[jt]s$/.test(path) || !/import\.meta|__dirname|__filename/.test(text)) return undefined;
        const [file, folder] = [JSON.stringify(path), JSON.stringify(dirname(path))];
        const { code } = await transform(text, {
          loader: extname(path).endsWith("ts") ? "ts" : "js",
          sourcefile: path,
          sourcemap: "inline",
          define: {
            "import.meta.url": JSON.stringify(pathToFileURL(path).href),
            "import.meta.filename": file,
            "import.meta.dirname": folder,
            __filename: file,
            __dirname: folder,
          },
        });
        return { contents: code, loader: "js" };
      });
    },
  };
}
