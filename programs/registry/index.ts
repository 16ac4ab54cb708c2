import { stop as stopEsbuild } from "esbuild";
import { invalid, messageOf, StackyardError } from "../../model/errors.js";
import type { Json } from "../../model/json.js";
import { Masker } from "../../model/mask.js";
import type { StackName } from "../../model/names.js";
import type { Plugin } from "../../model/run.js";
import { sensitiveValues, type Spec } from "../../model/spec.js";
import type { ProgramInfo } from "../../model/stack.js";
import { bundle, digestOf } from "./bundle.js";
import { checkProgram, type Verdict } from "./describe.js";
import { Inspector } from "./inspector.js";
import { projectDigest } from "./project.js";
import { candidatesIn, fingerprint, scanCandidate, scanCatalogue, type Entry } from "./scan.js";

export type UsableEntry = Exclude<Entry, { kind: "broken" }>;

export interface Checked {
  entry: UsableEntry;
  secretInputs: Json[];
  plugins: Plugin[];
}

interface Snapshot {
  entries: Map<string, Entry>;
  /** What the entries were made from, and its fingerprint at the time. */
  files: string[];
  print: string;
}

/** The catalogue and the operator's programs. A change on disk is picked up by the next call. */
export class Registry {
  private readonly inspector: Inspector = new Inspector();
  private readonly catalogueDigests: Map<string, Promise<string>> = new Map();
  private catalogue: Promise<Entry[]> | undefined;
  private snapshot: Snapshot | undefined;
  private scanning: Promise<Snapshot> | undefined;

  constructor(private readonly folders: string[]) {}

  async list(): Promise<ProgramInfo[]> {
    return [...(await this.entries()).values()].map((entry) => entry.info).sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  async find(name: string): Promise<UsableEntry> {
    let entry = (await this.entries()).get(name);
    if (entry?.kind === "broken" && /Build failed/.test(entry.info.error ?? "")) {
      // What it lacked, an imported file or a package, is not in the fingerprint.
      const mended = await bundle(entry.path).then(Boolean, () => false);
      if (mended) this.snapshot = undefined;
      entry = (await this.entries()).get(name);
    }
    if (entry?.kind === "broken")
      throw new StackyardError("program_broken", `The program "${name}" cannot be loaded. ${entry.info.error}`);
    if (entry) return entry;
    const names = (await this.list()).map((info) => info.name + (info.error ? " (cannot be loaded)" : ""));
    throw new StackyardError(
      "unknown_program",
      `There is no program "${name}". The programs are: ${names.join(", ")}.`,
    );
  }

  /** Throws unless the spec's program exists and accepts its inputs and secrets. */
  async check(spec: Spec, { project }: StackName): Promise<Checked> {
    if (spec.program === null)
      throw new StackyardError("invalid_request", "program: a stack's first deployment must name one");
    const entry = await this.find(spec.program);
    if (entry.kind === "project") {
      if (entry.project.name === project) return { entry, secretInputs: [], plugins: [] };
      const { name } = entry.project;
      const message = `The Pulumi.yaml of "${spec.program}" names the project "${name}", so its stacks are ${name}/<stack>.`;
      throw new StackyardError("project_mismatch", message);
    }
    // A schema's own messages may quote a value.
    const mask = (text: string): string => new Masker(sensitiveValues(spec)).text(text);
    const given = { inputs: spec.inputs, secrets: spec.secrets };
    const asked =
      entry.kind === "module"
        ? this.inspector.ask<Verdict>({ source: entry.source, given })
        : checkProgram(entry.program, entry.path, given);
    const verdict = await asked.catch((error: unknown) => {
      throw new StackyardError(
        "program_broken",
        `The program "${spec.program}" failed to check its inputs: ${mask(messageOf(error))}`,
      );
    });
    if (!("issues" in verdict)) return { entry, ...verdict };
    const issues = verdict.issues.map(({ path, message }) => ({ path, message: mask(message) }));
    throw invalid("invalid_inputs", `The program "${spec.program}" refuses the request`, issues);
  }

  /** Changes with the program's code, and with the versions of its plugins. */
  async digest({ entry, plugins }: Checked, { stack }: StackName): Promise<string> {
    if (entry.kind === "project") return projectDigest(entry.project.folder, stack);
    if (entry.kind === "module") return digestOf([entry.digest, plugins]);
    const known = this.catalogueDigests.get(entry.path) ?? bundle(entry.path).then((built) => built.digest);
    this.catalogueDigests.set(entry.path, known);
    return digestOf([await known, plugins]);
  }

  async close(): Promise<void> {
    await this.scanning?.catch(() => undefined);
    await Promise.all([this.inspector.reset(), stopEsbuild()]);
  }

  private async entries(): Promise<Map<string, Entry>> {
    const candidates = this.folders.flatMap(candidatesIn);
    const { snapshot } = this;
    if (snapshot && snapshot.print === fingerprint([...candidates, ...snapshot.files])) return snapshot.entries;
    this.scanning ??= this.scan(candidates).finally(() => (this.scanning = undefined));
    return (await this.scanning).entries;
  }

  private async scan(candidates: string[]): Promise<Snapshot> {
    const before = fingerprint(candidates);
    // The operator's program takes the place of a catalogue program of the same name, so a new release breaks none.
    const entries = new Map((await (this.catalogue ??= scanCatalogue())).map((entry) => [entry.info.name, entry]));
    const files: string[] = [];
    await this.inspector.reset();
    for (const path of candidates) {
      const { entry, files: read } = await scanCandidate(path, this.inspector);
      files.push(...read);
      if (!entry) continue;
      const twin = entries.get(entry.info.name);
      const error = twin && twin.kind !== "catalogue" && `Both ${twin.path} and ${path} have this name.`;
      entries.set(entry.info.name, error ? { kind: "broken", path, info: { ...entry.info, error } } : entry);
    }
    const print = before === fingerprint(candidates) ? fingerprint([...candidates, ...files]) : "changed meanwhile";
    return (this.snapshot = { entries, files, print });
  }
}
