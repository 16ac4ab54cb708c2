// The process that compiles and type-checks a Node project, with the ts-node that the project's SDK sets up. It follows
// the imports from the program's entry, since Pulumi checks only the files that a program loads. It runs none of them.
import { existsSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import Module, { createRequire } from "node:module";
import { basename, dirname, extname, join, relative, resolve } from "node:path";
import type * as TypeScript from "typescript";
import { foldersUpTo } from "../files/paths.js";
import type { NodeStart } from "./node-project.js";
import {
  hashOfSource,
  projectSdk,
  startSdk,
  wrapProgram,
  type CompiledProject,
  type TsNodeService,
} from "./project-sdk.js";

export type CompileResult = CompiledProject & { error?: string };

interface Service extends TsNodeService {
  ts: typeof TypeScript;
  /** The ts-node that comes with the SDK has `extensions`, and a later one has the others. */
  extensions?: string[];
  ignored?(file: string): boolean;
  options?: { preferTsExts?: boolean; experimentalResolver?: boolean };
  config?: { options: TypeScript.CompilerOptions };
}

interface TsNode {
  register(options: object): Service;
  create(options: object): Service;
}

const order = JSON.parse(process.argv[2] ?? "") as NodeStart & { root: string; resultFile: string };
const sdk = projectSdk();
const loader = Module as unknown as {
  _load(this: void, request: string, ...rest: unknown[]): unknown;
  _extensions: object;
  register(this: void, specifier: string, parent: unknown, options?: { data?: object }): void;
};
/** The project's `nodeargs` have brought a compiler of their own, which is left to do its work in each run. */
const hasOtherCompiler: boolean = ".ts" in loader._extensions;

let forCommonJs: { service: Service; options: object } | undefined;
let esmOptions: object | undefined = process.execArgv.some((arg) => arg.endsWith("ts-node/esm")) ? {} : undefined;

function watchTsNode(): void {
  const load = loader._load;
  loader._load = (request, ...rest) => {
    const loaded = load(request, ...rest);
    if (!/(^|\/)ts-node(@[\d.]+)?$/.test(request)) return loaded;
    const register = (options: object): Service => {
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

  const walk = new ImportWalk(service, isEsm);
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

/** As the SDK finds it: Pulumi.yaml's `main` if that is a file, else the package's entry, else an index file. */
function entryOf({ main, exports }: PackageFile, packageFolder: string, isEsm: boolean): string | undefined {
  const exported = typeof exports === "object" ? exports["."] : (exports ?? main);
  const named = typeof exported === "object" ? (exported.default ?? exported.require ?? exported.import) : exported;
  const ofPackage = order.entry === "." && named ? resolve(packageFolder, named) : undefined;
  const path = ofPackage && existsSync(ofPackage) ? ofPackage : resolve(order.entry);
  if (!statSync(path).isDirectory()) return realpathSync(path);
  const names = isEsm ? ["index.js", "index.mjs", "index.ts", "index.mts"] : ["index.js", "index.ts", "index.tsx"];
  return names.map((name) => join(path, name)).find((file) => existsSync(file));
}

class ImportWalk {
  readonly files: CompiledProject["files"] = {};
  readonly providers: Set<string> = new Set();
  private readonly seen: Set<string> = new Set();
  /** What is loaded by a call, which the program may never make. */
  private readonly optional: string[] = [];

  constructor(
    private readonly service: Service,
    private readonly isEsm: boolean,
  ) {}

  /** Gives the error of the first file that the program is sure to load, and that does not compile. */
  compileFrom(entry: string): string | undefined {
    const error = this.visit(entry);
    if (!error) for (const file of this.optional) this.visit(file);
    return error;
  }

  compiles(file: string): boolean {
    const { service } = this;
    return service.ignored ? !service.ignored(file) : Boolean(service.extensions?.includes(extname(file)));
  }

  private visit(file: string): string | undefined {
    if (this.seen.has(file) || file.includes("/node_modules/") || !/(?<!\.d)\.[mc]?[jt]sx?$/.test(file))
      return undefined;
    this.seen.add(file);
    const text = readFileSync(file, "utf8");
    let code = text;
    if (this.compiles(file)) {
      try {
        code = withOwnSourceMap(this.service.compile(text, file), file);
      } catch (error) {
        return (error as Error).name === "TSError" ? inRepository((error as Error).message) : undefined;
      }
      const isEsm = this.isEsm && !code.startsWith('"use strict"');
      this.files[relative(process.cwd(), file)] = { hash: hashOfSource(text), code, isEsm };
    }

    const statements = this.importStatementsOf(file, text);
    // The compiler has dropped the imports of types.
    for (const { fileName: specifier } of this.service.ts.preProcessFile(code, true, true).importedFiles) {
      const imported = this.resolve(specifier, file);
      if (imported === undefined) continue;
      if (statements.includes(specifier) && isProviderSdk(specifier, imported)) this.providers.add(specifier);
      if (!statements.includes(specifier)) this.optional.push(imported);
      const error = statements.includes(specifier) ? this.visit(imported) : undefined;
      if (error) return error;
    }
    return undefined;
  }

  private importStatementsOf(file: string, text: string): string[] {
    const { ts } = this.service;
    return ts.createSourceFile(file, text, ts.ScriptTarget.Latest).statements.flatMap((node) => {
      const from = ts.isImportDeclaration(node) || ts.isExportDeclaration(node) ? node.moduleSpecifier : undefined;
      return from && ts.isStringLiteral(from) ? from.text : [];
    });
  }

  private resolve(specifier: string, from: string): string | undefined {
    const { ts, config } = this.service;
    const byCompiler = (): string | undefined =>
      ts.resolveModuleName(specifier, from, config?.options ?? {}, ts.sys).resolvedModule?.resolvedFileName;
    try {
      return this.isEsm ? byCompiler() : createRequire(from).resolve(specifier);
    } catch {
      // It may be an alias from tsconfig.json, which the program has Node follow once it runs.
      return config && byCompiler();
    }
  }
}

/** Such a package only declares classes as it loads, so it can be loaded before the program has its config. */
function isProviderSdk(specifier: string, file: string): boolean {
  const manifest = join(dirname(file), "package.json");
  if (!specifier.startsWith("@pulumi/") || !existsSync(manifest)) return false;
  return (JSON.parse(readFileSync(manifest, "utf8")) as { pulumi?: { resource?: boolean } }).pulumi?.resource === true;
}

/** ts-node names the source by its absolute path, which is another one in each run. */
function withOwnSourceMap(code: string, file: string): string {
  return code.replace(/(?<=;base64,)[\w+/=]+$/, (encoded) => {
    const map = JSON.parse(Buffer.from(encoded, "base64").toString()) as object;
    return Buffer.from(JSON.stringify({ ...map, file: basename(file), sources: [basename(file)] })).toString("base64");
  });
}

/** The compiler names a file from the working directory. */
function inRepository(message: string): string {
  const fromRoot = (file: string): string => relative(order.root, resolve(file));
  return message.replace(/^⨯ /, "").replace(/^\S.*?(?=\(\d+,\d+\): )/gm, fromRoot);
}

watchTsNode();
wrapProgram(sdk, () => {
  writeFileSync(order.resultFile, JSON.stringify(compileProject()));
  process.exit();
});
// Nothing connects to the monitor before the program runs.
startSdk(sdk, order, ["--monitor", "127.0.0.1:0"]);
