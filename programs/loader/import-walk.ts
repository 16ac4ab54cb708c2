// Compiles the files that a Node project loads, in the order in which it loads them. Pulumi checks no others.
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, extname, join, relative, resolve } from "node:path";
import type * as TypeScript from "typescript";
import { hashOfText, type CompiledProject, type TsNodeService } from "./project-sdk.js";

export interface Compiler extends TsNodeService {
  ts: typeof TypeScript;
  /** The SDK's own ts-node has `extensions`. Later versions have the three members below instead. */
  extensions?: string[];
  ignored?(file: string): boolean;
  options?: { preferTsExts?: boolean; experimentalResolver?: boolean };
  config?: { options: TypeScript.CompilerOptions };
}

export class ImportWalk {
  readonly files: CompiledProject["files"] = {};
  readonly providers: Set<string> = new Set();
  private readonly seen: Set<string> = new Set();
  /** The files that are loaded by `require()` or `import()`, which the program may never call. */
  private readonly optional: string[] = [];

  constructor(
    private readonly service: Compiler,
    private readonly isEsm: boolean,
    /** The top of the version. Errors name their file relative to it. */
    private readonly root: string,
  ) {}

  /** Returns the first compile error in a file that the program is sure to load. */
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
        return (error as Error).name === "TSError" ? inRepository((error as Error).message, this.root) : undefined;
      }
      const isEsm = this.isEsm && !code.startsWith('"use strict"');
      this.files[relative(process.cwd(), file)] = { hash: hashOfText(text), code, isEsm };
    }

    const statements = this.importStatementsOf(file, text);
    // The compiler has dropped the imports of types.
    for (const { fileName: specifier } of this.service.ts.preProcessFile(code, true, true).importedFiles) {
      const imported = this.resolve(specifier, file);
      if (imported === undefined) continue;
      if (statements.includes(specifier)) {
        if (isProviderSdk(specifier, imported)) this.providers.add(specifier);
        const error = this.visit(imported);
        if (error) return error;
      } else {
        this.optional.push(imported);
      }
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

/** A provider's SDK only declares classes as it loads, so it can be loaded before the program has its config. */
function isProviderSdk(specifier: string, file: string): boolean {
  const manifest = join(dirname(file), "package.json");
  if (!specifier.startsWith("@pulumi/") || !existsSync(manifest)) return false;
  return (JSON.parse(readFileSync(manifest, "utf8")) as { pulumi?: { resource?: boolean } }).pulumi?.resource === true;
}

/** ts-node puts the file's absolute path in the source map. That differs in each run, so it is made relative. */
function withOwnSourceMap(code: string, file: string): string {
  return code.replace(/(?<=;base64,)[\w+/=]+$/, (encoded) => {
    const map = JSON.parse(Buffer.from(encoded, "base64").toString()) as object;
    return Buffer.from(JSON.stringify({ ...map, file: basename(file), sources: [basename(file)] })).toString("base64");
  });
}

/** The compiler names files relative to the working directory. This makes them relative to the repository. */
function inRepository(message: string, root: string): string {
  const fromRoot = (file: string): string => relative(root, resolve(file));
  return message.replace(/^⨯ /, "").replace(/^\S.*?(?=\(\d+,\d+\): )/gm, fromRoot);
}
