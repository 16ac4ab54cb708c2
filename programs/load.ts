// Runs users' code, so only the inspector and the program host call it.
import Module from "node:module";
import { pathToFileURL } from "node:url";
import { messageOf } from "../model/errors.js";
import { isObject } from "../model/json.js";
import type { AnyProgram } from "./inputs.js";

/** A catalogue program is a file of ours. A user's module comes as its bundle. */
export interface ModuleSource {
  file: string;
  code?: string;
}

/** Undefined for a module without a default export: a helper that programs import. */
export async function loadProgram({ file, code }: ModuleSource): Promise<AnyProgram | undefined> {
  const named = `${code}\n//# sourceURL=${pathToFileURL(file).href}\n`;
  const url =
    code === undefined
      ? pathToFileURL(file).href
      : `data:text/javascript;base64,${Buffer.from(named).toString("base64")}`;
  let exported: unknown;
  try {
    exported = ((await import(url)) as { default?: unknown }).default;
  } catch (error) {
    throw new Error(withoutDataUrls(messageOf(error), file), { cause: error });
  }
  // CommonJS that was compiled from an ES module.
  if (isObject(exported) && isObject(exported.default)) exported = exported.default;
  if (!isObject(exported) || (!("run" in exported) && !("name" in exported))) return undefined;
  if (typeof exported.name !== "string" || typeof exported.run !== "function") {
    throw new Error("its default export needs a `name` and a `run` function");
  }
  return exported as unknown as AnyProgram;
}

export const withoutDataUrls = (text: string, file: string): string =>
  text.replace(/data:text\/javascript;base64,[\w+/=]*/g, file);

/** Makes provider SDKs in a user's `node_modules` use this process's `@pulumi/pulumi`, as the program itself does. */
export function sharePulumiSdk(): void {
  type Resolve = (request: string, ...rest: unknown[]) => string;
  const loader = Module as unknown as { _resolveFilename: Resolve };
  const [original, own] = [loader._resolveFilename, new Module(import.meta.filename)];
  Object.assign(own, {
    filename: import.meta.filename,
    paths: Module.createRequire(import.meta.url).resolve.paths("@pulumi/pulumi"),
  });
  loader._resolveFilename = (request, ...rest) =>
    original.call(loader, request, ...(/^@pulumi\/pulumi(\/|$)/.test(request) ? [own, false] : rest));
}
