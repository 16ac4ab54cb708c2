import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { FieldIssue } from "../../model/errors.js";
import type { Json, JsonObject } from "../../model/json.js";
import type { Plugin } from "../../model/run.js";
import type { ProgramInfo } from "../../model/stack.js";
import { parseInputs, replaceMarked, type AnyProgram } from "../inputs.js";
import { jsonSchemaOf, strayFields } from "./schema.js";

export interface Given {
  inputs: JsonObject;
  secrets: Record<string, string>;
}

export type Verdict = { issues: FieldIssue[] } | { secretInputs: Json[]; plugins: Plugin[] };

export function describeProgram(program: AnyProgram, kind: ProgramInfo["kind"]): ProgramInfo {
  return {
    name: program.name,
    kind,
    description: program.description ?? null,
    inputs: jsonSchemaOf(program.inputs),
    secrets: jsonSchemaOf(program.secrets),
    example: program.example ?? null,
    error: null,
  };
}

export async function checkProgram(program: AnyProgram, file: string, given: Given): Promise<Verdict> {
  const parsed = await parseInputs(program, given);
  const stray = strayFields(jsonSchemaOf(program.inputs), given.inputs, "inputs");
  if ("issues" in parsed || stray.length > 0)
    return { issues: [...stray, ...("issues" in parsed ? parsed.issues : [])] };
  const secretInputs: Json[] = [];
  replaceMarked(parsed.inputs, (plain) => secretInputs.push(plain as Json));
  const wanted = typeof program.plugins === "function" ? program.plugins(parsed.inputs) : (program.plugins ?? []);
  const plugins = wanted.map((request) => {
    const plugin = typeof request === "string" ? { name: request } : request;
    return plugin.version ? plugin : { ...installedSdk(plugin.name, file), ...plugin };
  });
  return { secretInputs, plugins };
}

/** The plugin that goes with the `@pulumi/<name>` package that the program would import. */
function installedSdk(name: string, file: string): Omit<Plugin, "name"> {
  const folders = [file, import.meta.url].flatMap((from) => createRequire(from).resolve.paths("@pulumi/pulumi") ?? []);
  for (const folder of folders) {
    try {
      const text = readFileSync(join(folder, "@pulumi", name, "package.json"), "utf8");
      const { version, pulumi } = JSON.parse(text) as { version: string; pulumi?: Omit<Plugin, "name"> };
      return { version: (pulumi?.version ?? version).replace(/^v/, ""), server: pulumi?.server };
    } catch {
      continue;
    }
  }
  return {};
}
