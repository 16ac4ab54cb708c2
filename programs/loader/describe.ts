import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { FieldIssue } from "../../model/errors.js";
import type { Json, JsonObject } from "../../model/json.js";
import type { Plugin } from "../../model/runs/run.js";
import type { ProgramInfo } from "../../model/stacks/stack.js";
import { parseDeclarations } from "../../model/versions/declarations.js";
import { parseInputs, replaceMarked, type AnyProgram } from "../inputs.js";
import { jsonSchemaOf, strayFields } from "./schema.js";

export interface Given {
  inputs: JsonObject;
  secrets: Record<string, string>;
}

/**
 * The faults in the inputs, or else their secret values and the plugins that they need. A plugin may lack a version.
 */
export type Verdict = { issues: FieldIssue[] } | { secretInputs: Json[]; plugins: Plugin[] };

export function describeProgram(program: AnyProgram, kind: ProgramInfo["kind"]): ProgramInfo {
  return {
    name: program.name,
    kind,
    description: program.description ?? null,
    inputs: jsonSchemaOf(program.inputs),
    secrets: jsonSchemaOf(program.secrets),
    example: program.example ?? null,
    ...parseDeclarations({ hooks: program.hooks, checks: program.checks }),
    error: null,
  };
}

export async function checkProgram(program: AnyProgram, given: Given): Promise<Verdict> {
  const parsed = await parseInputs(program, given);
  const stray = strayFields(jsonSchemaOf(program.inputs), given.inputs, "inputs");
  if ("issues" in parsed) {
    // A strict schema finds the unknown fields too.
    const strayPaths = new Set(stray.map(({ path }) => path));
    return { issues: [...stray, ...parsed.issues.filter(({ path }) => !strayPaths.has(path))] };
  }
  if (stray.length > 0) return { issues: stray };

  const secretInputs: Json[] = [];
  replaceMarked(parsed.inputs, (plain) => secretInputs.push(plain as Json));
  const wanted = typeof program.plugins === "function" ? program.plugins(parsed.inputs) : (program.plugins ?? []);
  const plugins = wanted.map((request) => (typeof request === "string" ? { name: request } : request));
  return { secretInputs, plugins };
}

/** Fills in each missing plugin version from the SDK that the program in `file` would import on this host. */
export function withInstalledVersions(plugins: Plugin[], file: string): Plugin[] {
  return plugins.map((plugin) => {
    const sdk = plugin.version ? undefined : installedPackage(`@pulumi/${plugin.name}`, file);
    if (!sdk) return plugin;
    return { version: (sdk.pulumi?.version ?? sdk.version).replace(/^v/, ""), server: sdk.pulumi?.server, ...plugin };
  });
}

interface PackageFile {
  version: string;
  pulumi?: Omit<Plugin, "name">;
}

/** The `package.json` of the package that a program in `file` would import: its own, or else Stackyard's. */
export function installedPackage(name: string, file: string): PackageFile | undefined {
  const folders = [file, import.meta.url].flatMap((from) => createRequire(from).resolve.paths(name) ?? []);
  for (const folder of folders) {
    try {
      return JSON.parse(readFileSync(join(folder, name, "package.json"), "utf8")) as PackageFile;
    } catch {
      continue;
    }
  }
  return undefined;
}
