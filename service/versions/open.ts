// Opens the version that a spec names.
import { orRefusal, refusalAt, StackyardError } from "../../model/errors.js";
import type { StackName } from "../../model/names.js";
import type { Spec } from "../../model/stacks/spec.js";
import type { VersionLayout } from "../../model/versions/layout.js";
import { checkSpec, type Checked } from "../../programs/check.js";
import type { ProgramEntry } from "../../programs/entry.js";
import type { OpenVersion, VersionFiles } from "../../programs/versions/open.js";
import { getVersion } from "../../store/versions.js";
import type { Service } from "../service.js";
import { requireProgram } from "./known-programs.js";

type Code = Pick<Spec, "program" | "version">;

export interface OpenProject {
  version: OpenVersion;
  files: VersionFiles;
  project: Extract<ProgramEntry, { kind: "project" }>["project"];
}

export function noProgramError(): StackyardError {
  return refusalAt("program", "This stack has not been deployed yet, so say which program it runs.");
}

/** A spec that was stored before there were versions has none, and gets its program's current one. */
export async function versionIdOf(service: Service, { program, version }: Code): Promise<string> {
  if (program === null) throw noProgramError();
  return version ?? (await requireProgram(service, program)).current;
}

export async function openProgram(service: Service, code: Code): Promise<OpenVersion> {
  const version = await service.codeCache.open(await versionIdOf(service, code));
  const { name } = version.entry.info;
  if (name === code.program) return version;
  throw new StackyardError("unknown_version", `${version.id} is a version of "${name}", not of "${code.program}".`);
}

/** Throws unless the spec's version accepts its inputs and secrets. */
export async function checkProgram(service: Service, spec: Spec, stack: StackName): Promise<Checked> {
  const version = await openProgram(service, spec);
  return checkSpec(version, { ...spec, version: version.id }, stack, service.codeCache);
}

/** Undefined unless the code is a Pulumi project that can be opened. */
export async function openProjectIfUsable(service: Service, code: Code): Promise<OpenProject | undefined> {
  const version = await orRefusal(openIf(service, code, ({ kind }) => kind === "project"));
  if (version instanceof StackyardError || version?.entry.kind !== "project" || !version.files) return undefined;
  return { version, files: version.files, project: version.entry.project };
}

/** A step that runs no program may still need its packages, for a dynamic provider in the state. */
export function openIfItHasPackages(service: Service, code: Code): Promise<OpenVersion | undefined> {
  return openIf(service, code, ({ installs, local }) => installs.length > 0 || local !== undefined);
}

async function openIf(
  service: Service,
  code: Code,
  isWanted: (layout: VersionLayout) => boolean,
): Promise<OpenVersion | undefined> {
  if (code.program === null) return undefined;
  const { id, layout } = await getVersion(service.store.db, await versionIdOf(service, code));
  return isWanted(layout) ? openProgram(service, { ...code, version: id }) : undefined;
}
