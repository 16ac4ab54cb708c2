// Decides where each of a module's imports leads, and whether it goes into the bundle. Packages stay outside. They come
// from the program's own `node_modules`. Stackyard's serve only for a package that the program does not name.
import type { ImportKind, OnResolveArgs, OnResolveResult, Plugin, PluginBuild } from "esbuild";
import { existsSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { isWithin } from "../files/checkout.js";
import { isPulumiSdk } from "../load.js";
import { readManifest } from "../packages/manifest.js";
import type { Mirror } from "./mirror.js";

export interface ImportOptions {
  /** For the files of a version. */
  mirror?: Mirror;
  /** A provider's SDK that is not installed fails the program only if the program comes to load it. */
  optionalSdks?: boolean;
  /** The folders from which a package that the program names must come. Default: any above the program. */
  installedIn?: string[];
}

/** A folder inside Stackyard's own package, from which its dependencies resolve. */
const ownFolder: string = dirname(fileURLToPath(import.meta.url));

/** Marks the look-ups that the plugin makes itself, so that it does not handle them again. */
const OWN_LOOKUP: string = "own look-up";

export function resolveImports({ mirror, optionalSdks, installedIn }: ImportOptions): Plugin {
  return {
    name: "imports",
    setup(builder) {
      builder.onResolve({ filter: /./ }, async (args) => {
        const { path, kind, resolveDir } = args;
        if (args.pluginData === OWN_LOOKUP || kind === "entry-point" || isBuiltin(path)) return undefined;
        if (path.startsWith("file:")) return { path, external: true };
        if (/^stackyard(\/|$)/.test(path)) return external(createRequire(import.meta.url).resolve(path), kind);
        if (/^[./]/.test(path)) {
          const file = mirror && (await findInProgram(builder, args, mirror));
          return file === undefined ? undefined : { path: file };
        }

        // Pulumi's SDK keeps its state in its modules, so every program must get the program host's copy.
        const inProgram = isPulumiSdk(path) ? undefined : await findInProgram(builder, args, mirror);
        const isInstalled = inProgram !== undefined && (installedIn?.some((top) => isWithin(inProgram, top)) ?? true);
        if (!isInstalled && !isPulumiSdk(path) && isDependency(path, resolveDir, mirror?.root))
          return notInstalled(args);
        const file = inProgram ?? (await find(builder, args, ownFolder));
        const isSdk = path.startsWith("@pulumi/");
        if (file === undefined) return isSdk && optionalSdks ? { path, namespace: "sdk" } : undefined;
        if (mirror?.isOwn(file) || belongsInBundle(file, resolveDir)) return { path: file };
        return isSdk ? { path: file, namespace: "sdk" } : external(file, kind);
      });
      // Pulumi's packages are loaded with `require`. With `import`, Node would scan their files for exports, and load
      // everything that they mean to load lazily.
      builder.onLoad({ filter: /./, namespace: "sdk" }, ({ path }) => {
        const from = path.startsWith("/") ? path : import.meta.filename;
        return { contents: `module.exports = __createRequire(${JSON.stringify(from)})(${JSON.stringify(path)});` };
      });
    },
  };
}

/** Whether the nearest `package.json`, or one above it in a workspace, names the package that an import is of. */
function isDependency(specifier: string, folder: string, top: string = "/"): boolean {
  if (!isWithin(folder, top)) return false;
  const { dependencies = [] } = readManifest(join(folder, "package.json")) ?? {};
  if (dependencies.some((name) => specifier === name || specifier.startsWith(`${name}/`))) return true;
  return folder !== dirname(folder) && isDependency(specifier, dirname(folder), top);
}

function notInstalled({ path }: OnResolveArgs): OnResolveResult {
  const advice = "A source needs a lockfile for that, and a programs folder needs the install to be run in it.";
  return { errors: [{ text: `"${path}" is a dependency in package.json, and is not installed. ${advice}` }] };
}

/** A version's own files come first. What its mirror has is used only where the version has nothing. */
async function findInProgram(builder: PluginBuild, args: OnResolveArgs, mirror?: Mirror): Promise<string | undefined> {
  const direct = await find(builder, args, args.resolveDir);
  if (!mirror || (direct !== undefined && isWithin(direct, mirror.root))) return direct;
  let folder = mirror.outer(args.resolveDir);
  while (!existsSync(folder)) folder = dirname(folder);
  const mirrored = await find(builder, args, folder);
  return mirrored && mirror.inner(mirrored);
}

async function find(builder: PluginBuild, { path, kind }: OnResolveArgs, folder: string): Promise<string | undefined> {
  const found = await builder.resolve(path, { kind, resolveDir: folder, pluginData: OWN_LOOKUP });
  return found.errors.length > 0 ? undefined : found.path;
}

function external(file: string, kind: ImportKind): OnResolveResult {
  return { path: kind.startsWith("require") ? file : pathToFileURL(file).href, external: true };
}

/** An import that looks like a package may lead to a file that Node cannot import, or to one of the program's own. */
function belongsInBundle(file: string, importingFolder: string): boolean {
  const needsCompiling = /\.[mc]?ts$|\.json$/.test(file);
  const isProgramsOwn = file.startsWith(`${importingFolder}/`) && !file.includes("node_modules");
  return needsCompiling || isProgramsOwn;
}
