// Has a version of a program check a stack's inputs and secrets.
import { invalid, messageOf, StackyardError } from "../model/errors.js";
import { canonical, type Json } from "../model/json.js";
import type { StackName } from "../model/names.js";
import type { Plugin } from "../model/runs/run.js";
import { isFromSharedValues } from "../model/shared-values/layer.js";
import { sensitiveValues, type Spec } from "../model/stacks/spec.js";
import { Masker } from "../model/text/mask.js";
import type { ProgramEntry } from "./entry.js";
import { checkProgram, withInstalledVersions, type Verdict } from "./loader/describe.js";
import type { Sandbox } from "./sandbox/sandbox.js";
import type { CodeCache } from "./versions/code-cache.js";
import { withoutCachePaths } from "./versions/host-cache.js";
import { sandboxOf, type OpenVersion } from "./versions/open.js";
import { sha256 } from "./versions/tree.js";

export interface Checked {
  version: OpenVersion;
  /** The spec that was given, with its `secretInputs` and its `check` filled in. */
  spec: Spec;
  plugins: Plugin[];
}

function fingerprintOf(version: string | undefined, { inputs, secrets }: Spec): string {
  return sha256(JSON.stringify([version, canonical(inputs), canonical(secrets)])).slice(0, 16);
}

/** Whether the spec's version has already accepted these inputs and secrets. */
export function isChecked(spec: Spec): boolean {
  return spec.check?.fingerprint === fingerprintOf(spec.version, spec);
}

/**
 * Throws unless the program accepts the spec's inputs and secrets. It is asked only if the spec has no check of the same
 * version, inputs and secrets, so a request is checked once however many steps it has.
 */
export async function checkSpec(
  version: OpenVersion,
  spec: Spec,
  { project }: StackName,
  codeCache: CodeCache,
): Promise<Checked> {
  const { entry } = version;
  if (entry.kind === "project") {
    const { name } = entry.project;
    if (name !== project) {
      const message = `The Pulumi.yaml of "${entry.info.name}" names the project "${name}", so its stacks are ${name}/<stack>.`;
      throw new StackyardError("project_mismatch", message);
    }
    return { version, spec: { ...spec, secretInputs: [], check: undefined, isProject: true }, plugins: [] };
  }

  const fingerprint = fingerprintOf(version.id, spec);
  const earlier =
    spec.check?.fingerprint === fingerprint ? { ...spec.check, secretInputs: spec.secretInputs } : undefined;
  const { secretInputs, plugins } = earlier ?? (await ask(entry, spec, codeCache, sandboxOf(codeCache, version)));
  return {
    version,
    spec: { ...spec, secretInputs, check: { fingerprint, plugins }, isProject: undefined },
    plugins: withInstalledVersions(plugins, entry.path),
  };
}

async function ask(
  entry: Exclude<ProgramEntry, { kind: "project" }>,
  spec: Spec,
  { inspectors, signal }: CodeCache,
  sandbox: Sandbox | undefined,
): Promise<{ secretInputs: Json[]; plugins: Plugin[] }> {
  // A schema's own messages may quote a value.
  const mask = (text: string): string => new Masker(sensitiveValues(spec)).text(text);
  const given = { inputs: spec.inputs, secrets: spec.secrets };
  let verdict: Verdict;
  try {
    if (entry.kind === "module")
      verdict = await inspectors.ask<Verdict>({ moduleCode: entry.moduleCode, given }, sandbox);
    else verdict = await checkProgram(entry.program, given);
  } catch (error) {
    signal.throwIfAborted();
    const message = `The program "${spec.program}" failed to check its inputs: ${mask(withoutCachePaths(messageOf(error)))}`;
    throw new StackyardError("program_broken", message);
  }
  if (!("issues" in verdict)) return verdict;
  // The caller would not find such a value in the request.
  const originOf = (path: string): string => (isFromSharedValues(spec, path) ? " (it comes from shared values)" : "");
  const issues = verdict.issues.map(({ path, message }) => ({ path, message: mask(message) + originOf(path) }));
  throw invalid("invalid_inputs", `The program "${spec.program}" refuses the request`, issues);
}
