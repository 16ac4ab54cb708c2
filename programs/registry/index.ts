import { stop as stopEsbuild } from "esbuild";
import { dirname } from "node:path";
import { StackyardError } from "../../model/errors.js";
import type { ProgramInfo } from "../../model/stack.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import { bundle } from "./bundle.js";
import { Inspectors } from "./inspectors.js";
import { candidatesIn, fingerprint, scanCandidate, scanCatalogue, type Entry } from "./scan.js";

export type UsableEntry = Exclude<Entry, { kind: "broken" }>;

interface Snapshot {
  entries: Map<string, Entry>;
  /** What the entries were made from, and its fingerprint at the time. */
  files: string[];
  fingerprint: string;
}

/** The catalogue and the programs of the `programs` setting, as they are now. A change on disk is picked up by the next call. */
export class Registry {
  readonly inspector: Inspectors;
  private catalogue: Promise<Entry[]> | undefined;
  private snapshot: Snapshot | undefined;
  private scanning: Promise<Snapshot> | undefined;

  /** `sandbox` is the one in which modules are loaded. */
  constructor(
    private readonly folders: string[],
    sandbox?: Sandbox,
  ) {
    this.inspector = new Inspectors(sandbox);
  }

  async list(): Promise<ProgramInfo[]> {
    const entries = await this.entries();
    const programs = [...entries.values()].map((entry) => entry.info);
    return programs.sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** Undefined if there is no such program. It throws for one that cannot be loaded. */
  async find(name: string): Promise<UsableEntry | undefined> {
    let entry = (await this.entries()).get(name);
    if (entry?.kind === "broken" && (await buildsNow(entry))) {
      this.snapshot = undefined;
      entry = (await this.entries()).get(name);
    }
    if (entry?.kind === "broken") throw brokenError(name, entry.info.error);
    return entry;
  }

  /** The file or the folder of each of the operator's programs. */
  async places(): Promise<string[]> {
    const own = [...(await this.entries()).values()].filter(({ kind }) => kind !== "catalogue");
    return own.map(({ path, info }) => (info.kind === "project" ? dirname(path) : path));
  }

  async close(): Promise<void> {
    await this.scanning?.catch(() => undefined);
    await Promise.all([this.inspector.reset(), stopEsbuild()]);
  }

  private async entries(): Promise<Map<string, Entry>> {
    const candidates = this.folders.flatMap(candidatesIn);
    const { snapshot } = this;
    if (snapshot && snapshot.fingerprint === fingerprint([...candidates, ...snapshot.files])) return snapshot.entries;
    this.scanning ??= this.scan(candidates).finally(() => {
      this.scanning = undefined;
    });
    return (await this.scanning).entries;
  }

  private async scan(candidates: string[]): Promise<Snapshot> {
    const before = fingerprint(candidates);
    // The operator's program takes the place of a catalogue program of the same name, so a new release breaks none.
    this.catalogue ??= scanCatalogue();
    const catalogue = await this.catalogue;
    const entries = new Map(catalogue.map((entry) => [entry.info.name, entry]));
    const files: string[] = [];
    await this.inspector.reset();
    for (const path of candidates) {
      const { entry, files: read } = await scanCandidate(path, this.inspector);
      files.push(...read);
      if (!entry) continue;
      entries.set(entry.info.name, unlessNameIsTaken(entry, entries.get(entry.info.name)));
    }
    const after = before === fingerprint(candidates) ? fingerprint([...candidates, ...files]) : "changed meanwhile";
    this.snapshot = { entries, files, fingerprint: after };
    return this.snapshot;
  }
}

function unlessNameIsTaken(entry: Entry, other: Entry | undefined): Entry {
  if (!other || other.kind === "catalogue") return entry;
  const error = `Both ${other.path} and ${entry.path} have this name.`;
  return { kind: "broken", path: entry.path, info: { ...entry.info, error } };
}

/** What a module lacked, an imported file or a package, is not in the fingerprint, so only a new build shows it. */
async function buildsNow({ info, path }: Entry): Promise<boolean> {
  if (!info.error?.includes("Build failed")) return false;
  try {
    await bundle(path);
    return true;
  } catch {
    return false;
  }
}

export function brokenError(name: string, reason: string | null): StackyardError {
  return new StackyardError("program_broken", `The program "${name}" cannot be loaded. ${reason}`);
}
