import { build, transform, type BuildFailure, type Plugin } from "esbuild";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, extname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { resolveImports, type ImportOptions } from "./imports.js";

export interface Bundle {
  /** One ES module, which imports packages by their absolute URL. It runs only after `placeFiles`. */
  template: string;
  /** The source files that went into it. */
  files: string[];
  /** Those of them that ask where they are, with `import.meta` or `__dirname`. */
  placed: string[];
  digest: string;
}

export interface BundleOptions extends ImportOptions {
  /** Whether the program may have this file in its code. Default: any. */
  mayRead?: (file: string) => boolean;
}

const DIGEST_LENGTH: number = 16;
const NOT_ITS_OWN: string = "it reads a file outside its source and its packages, which engine.sandbox forbids";
const placeholders: RegExp = /__stackyard_(url|file|folder)_(\d+)__/g;

/**
 * Compiles a program and the files that it imports into one module. That is done once for each change, so a program
 * host needs no TypeScript loader. The digest covers those files. It does not cover packages.
 */
export async function bundle(entry: string, options: BundleOptions = {}): Promise<Bundle> {
  const sources = new Map<string, string>();
  const placed: string[] = [];
  const { mayRead = () => true } = options;
  const shownEntry = options.mirror?.outer(entry) ?? entry;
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
    sourceRoot: `${pathToFileURL(dirname(shownEntry)).href}/`,
    sourcesContent: false,
    logLevel: "silent",
    banner: {
      js: `import { createRequire as __createRequire } from "node:module"; const require = __createRequire(${JSON.stringify(shownEntry)});`,
    },
    plugins: [resolveImports(options), refuseOthers(mayRead), markPlaces(sources, placed)],
  }).catch((error: BuildFailure) => {
    // A message about a file, such as one that tsconfig.json extends, quotes it.
    const files = (error.errors ?? []).flatMap(({ location }) =>
      location ? resolve(dirname(entry), location.file) : [],
    );
    throw files.every((file) => !existsSync(file) || mayRead(file)) ? error : new Error(NOT_ITS_OWN);
  });
  // Paths and line endings are left out, so that the same program has the same digest on every host.
  const texts = [...sources.values()].map((text) => text.replaceAll("\r\n", "\n")).sort();
  return { template: outputFiles[0]?.text ?? "", files: [...sources.keys()], placed, digest: digestOf(texts) };
}

/** The bundle's code, in which each source file takes itself to be at the path that `placeOf` gives. */
export function placeFiles({ template, placed }: Bundle, placeOf: (file: string) => string = (file) => file): string {
  return template.replace(placeholders, (placeholder, form: string, index: string) => {
    const file = placed[Number(index)];
    if (file === undefined) return placeholder;
    const path = placeOf(file);
    const forms: Record<string, string> = { url: pathToFileURL(path).href, file: path, folder: dirname(path) };
    // The placeholder stands between quotes already.
    return JSON.stringify(forms[form]).slice(1, -1);
  });
}

/** A short hash of a JSON value. Stacks store these, so the method must not change. */
export function digestOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, DIGEST_LENGTH);
}

function refuseOthers(mayRead: (file: string) => boolean): Plugin {
  return {
    name: "reach",
    setup(builder) {
      const refusal = { errors: [{ text: NOT_ITS_OWN }] };
      builder.onLoad({ filter: /./, namespace: "file" }, ({ path }) => (mayRead(path) ? undefined : refusal));
    },
  };
}

/**
 * A program may read files that lie beside it, and where those are depends on the run. So `import.meta` and `__dirname`
 * are replaced with placeholders. The plugin also collects each file's text in `sources`.
 */
function markPlaces(sources: Map<string, string>, placed: string[]): Plugin {
  return {
    name: "places",
    setup(builder) {
      builder.onLoad({ filter: /./, namespace: "file" }, async ({ path }) => {
        const text = await readFile(path, "utf8");
        sources.set(resolve(path), text);
        const isCode = /\.[mc]?[jt]s$/.test(path);
        if (!isCode || !/import\.meta|__dirname|__filename/.test(text)) return undefined;
        const index = placed.push(path) - 1;
        const placeholder = (form: string): string => `"__stackyard_${form}_${index}__"`;
        const { code } = await transform(text, {
          loader: extname(path).endsWith("ts") ? "ts" : "js",
          sourcefile: path,
          sourcemap: "inline",
          define: {
            "import.meta.url": placeholder("url"),
            "import.meta.filename": placeholder("file"),
            "import.meta.dirname": placeholder("folder"),
            __filename: placeholder("file"),
            __dirname: placeholder("folder"),
          },
        });
        return { contents: code, loader: "js" };
      });
    },
  };
}
