// Loading a module runs its code. Users' modules are therefore loaded only in the inspector and the program host.
import Module from "node:module";
import { pathToFileURL } from "node:url";
import { messageOf } from "../model/errors.js";
import { isObject } from "../model/json.js";
import type { AnyProgram } from "./inputs.js";

export interface ModuleSource {
  file: string;
  /** The bundle of a user's module. A catalogue program has none, and is imported from `file`. */
  code?: string;
  /** The version that it is. Several can have the same `file`. */
  version?: string;
}

export function keyOf({ file, version = "" }: ModuleSource): string {
  return `${version} ${file}`;
}

/** Imports a program. Gives undefined for a module that exports none, such as a helper that programs import. */
export async function loadProgram(source: ModuleSource): Promise<AnyProgram | undefined> {
  const exported = await defaultExport(source);
  if (!isObject(exported)) return undefined;
  const meantAsProgram = "run" in exported || "name" in exported;
  if (!meantAsProgram) return undefined;
  if (typeof exported.name !== "string" || typeof exported.run !== "function") {
    throw new Error("its default export needs a `name` and a `run` function");
  }
  return exported as unknown as AnyProgram;
}

async function defaultExport(source: ModuleSource): Promise<unknown> {
  try {
    const { default: exported } = (await import(urlOf(source))) as { default?: unknown };
    // CommonJS that was compiled from an ES module has its default export one level down.
    return isObject(exported) && isObject(exported.default) ? exported.default : exported;
  } catch (error) {
    throw new Error(withoutDataUrls(messageOf(error), source.file), { cause: error });
  }
}

function urlOf({ file, code }: ModuleSource): string {
  const fileUrl = pathToFileURL(file).href;
  if (code === undefined) return fileUrl;
  // `sourceURL` makes stack traces name the user's file.
  const text = `${code}\n//# sourceURL=${fileUrl}\n`;
  return `data:text/javascript;base64,${Buffer.from(text).toString("base64")}`;
}

/** Node's errors name a bundle by its URL, which holds all of its code. This puts the file's path in its place. */
export function withoutDataUrls(text: string, file: string): string {
  return text.replace(/data:text\/javascript;base64,[\w+/=]*/g, file);
}

/** Whether an import names `@pulumi/pulumi`, or a file in it. */
export function isPulumiSdk(specifier: string): boolean {
  return /^@pulumi\/pulumi(\/|$)/.test(specifier);
}

/**
 * Makes provider SDKs in a user's `node_modules` use this process's `@pulumi/pulumi`, as the program itself does.
 * Node 20 has no public hook for `require`, so this wraps its internal resolver.
 */
export function sharePulumiSdk(): void {
  const loader = Module as unknown as { _resolveFilename: (request: string, ...rest: unknown[]) => string };
  const resolveFilename = loader._resolveFilename.bind(loader);

  const thisModule = new Module(import.meta.filename);
  thisModule.filename = import.meta.filename;
  thisModule.paths = Module.createRequire(import.meta.url).resolve.paths("@pulumi/pulumi") ?? [];

  loader._resolveFilename = (request, ...rest) =>
    isPulumiSdk(request) ? resolveFilename(request, thisModule, false) : resolveFilename(request, ...rest);
}
