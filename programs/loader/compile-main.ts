// The process that compiles and type-checks a Node project, with the ts-node that the project's SDK sets up. It runs
// none of the program's files.
import { existsSync, realpathSync, statSync, writeFileSync } from "node:fs";
import Module, { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { foldersUpTo } from "../files/paths.js";
import { ImportWalk, type Compiler } from "./import-walk.js";
import { skipSlowStart } from "./lazy-sdk.js";
import type { NodeStart } from "./node-project.js";
import { projectSdk, startSdk, wrapProgram, type CompiledProject } from "./project-sdk.js";

export type CompileResult = CompiledProject & { error?: string };

interface TsNode {
  register(options: object): Compiler;
  create(options: object): Compiler;
}

const order = JSON.parse(process.argv[2] ?? "") as NodeStart & { root: string; resultFile: string };
const sdk = projectSdk();
const loader = Module as unknown as {
  _load(this: void, request: string, ...rest: unknown[]): unknown;
  _extensions: object;
  register(this: void, specifier: string, parent: unknown, options?: { data?: object }): void;
};
/** True if the project's `nodeargs` load a compiler of their own, which then compiles the code in each run. */
const hasOtherCompiler = ".ts" in loader._extensions;

let forCommonJs: { service: Compiler; options: object } | undefined;
let esmOptions: object | undefined = process.execArgv.some((arg) => arg.endsWith("ts-node/esm")) ? {} : undefined;

function watchTsNode(): void {
  const load = loader._load;
  loader._load = (request, ...rest) => {
    const loaded = load(request, ...rest);
    if (!/(^|\/)ts-node(@[\d.]+)?$/.test(request)) return loaded;
    const register = (options: object): Compiler => {
      forCommonJs = { service: (loaded as TsNode).register(options), options };
      return forCommonJs.service;
    };
    return { ...(loaded as object), register };
  };
  loader.register = (_specifier, _parent, options) => (esmOptions = options?.data);
}

function compileProject(): CompileResult {
  const manifestFile = foldersUpTo(process.cwd(), order.root)
    .map((folder) => join(folder, "package.json"))
    .find((file) => existsSync(file));
  const manifest = (manifestFile ? createRequire(manifestFile)(manifestFile) : {}) as PackageFile;
  const isEsm = manifest.type === "module";
  const service = isEsm ? esmOptions && (sdk("ts-node") as TsNode).create(esmOptions) : forCommonJs?.service;
  if (!service || hasOtherCompiler) return { files: {} };

  const walk = new ImportWalk(service, isEsm, order.root);
  const entry = entryOf(manifest, dirname(manifestFile ?? ""), isEsm);
  const error = entry && walk.compileFrom(entry);

  const { preferTsExts, experimentalResolver } = service.options ?? {};
  if (isEsm || !forCommonJs || preferTsExts || experimentalResolver) return { files: walk.files, error };
  const extensions = Object.keys(loader._extensions).filter((extension) => walk.compiles(resolve(`any${extension}`)));
  return {
    files: walk.files,
    error,
    providers: [...walk.providers],
    tsNode: { options: forCommonJs.options, extensions },
  };
}

interface PackageFile {
  type?: string;
  main?: string;
  exports?: string | { "."?: string | Record<string, string | undefined> };
}

/**
 * Finds the entry as the SDK does: Pulumi.yaml's `main` if it is a file, else the package's entry, else an index file.
 */
function entryOf({ main, exports }: PackageFile, packageFolder: string, isEsm: boolean): string | undefined {
  const exported = typeof exports === "object" ? exports["."] : (exports ?? main);
  const named = typeof exported === "object" ? (exported.default ?? exported.require ?? exported.import) : exported;
  const ofPackage = order.entry === "." && named ? resolve(packageFolder, named) : undefined;
  const path = ofPackage && existsSync(ofPackage) ? ofPackage : resolve(order.entry);
  if (!statSync(path).isDirectory()) return realpathSync(path);
  const names = isEsm ? ["index.js", "index.mjs", "index.ts", "index.mts"] : ["index.js", "index.ts", "index.tsx"];
  return names.map((name) => join(path, name)).find((file) => existsSync(file));
}

watchTsNode();
// The SDK's debugger would slow the compiler down, and only a program that runs has a use for it.
skipSlowStart(sdk);
wrapProgram(sdk, () => {
  writeFileSync(order.resultFile, JSON.stringify(compileProject()));
  process.exit();
});
// Nothing connects to the monitor before the program runs.
startSdk(sdk, order, ["--monitor", "127.0.0.1:0"]);
