// A process's cache of versions. Each is unpacked from the store, installed and compiled only once.
import { isEqual } from "es-toolkit";
import { stop as stopEsbuild } from "esbuild";
import { LRUCache } from "lru-cache";
import { existsSync } from "node:fs";
import { messageOf, StackyardError } from "../../model/errors.js";
import { isOutage } from "../../model/outage.js";
import type { Settings } from "../../model/settings.js";
import type { VersionLayout } from "../../model/versions/layout.js";
import type { Store } from "../../store/store.js";
import { getVersion } from "../../store/versions.js";
import { loadCatalogue } from "../catalogue.js";
import { brokenError, type ProgramEntry } from "../entry.js";
import type { Layer } from "../files/layer.js";
import { SharedWork } from "../files/shared-work.js";
import { Inspectors } from "../loader/inspectors.js";
import { findPlace } from "../packages/installed.js";
import { Installs } from "../packages/installs.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import { ProgramsFolders } from "../sources/programs-folders.js";
import { readCatalogueFiles, type CatalogueFiles } from "./catalogue.js";
import { makeCacheFolders, noteUse, type CacheFolders } from "./host-cache.js";
import { openVersion, type OpenVersion, type StoredVersion, type VersionFiles } from "./open.js";
import { packagesOfInstalls, packagesOnDisk, prepare, withStackyards, type Prepared } from "./prepare.js";
import { FileReader } from "./reader.js";
import { unpackTree, type UnpackedTree } from "./unpack.js";

/** How many versions, and how many lists of files, stay in memory. */
const MOST_KEPT = 32;

export class CodeCache {
  readonly folders: CacheFolders;
  readonly installs: Installs;
  readonly reader: FileReader;
  /** The syncs under way, by the source's name. */
  readonly syncs: SharedWork<void> = new SharedWork();
  /** The Node projects that are being compiled, by the path of the result. */
  readonly compiles: SharedWork<void> = new SharedWork();
  readonly programsFolders: ProgramsFolders = new ProgramsFolders(this);
  private readonly prepared: SharedCache<Prepared> = new SharedCache();
  private readonly closing: AbortController = new AbortController();
  readonly inspectors: Inspectors = new Inspectors(this.closing.signal);
  private readonly trees: SharedCache<UnpackedTree> = new SharedCache();
  private readonly opened: SharedCache<OpenVersion> = new SharedCache();
  private readonly catalogue: Map<string, CatalogueFiles> = new Map();

  constructor(
    readonly store: Store,
    readonly settings: Settings,
    readonly sandbox?: Sandbox,
    dataDir: string = settings.dataDir,
  ) {
    this.folders = makeCacheFolders(dataDir);
    this.installs = new Installs(this.folders.installs, settings, this.signal, sandbox);
    this.reader = new FileReader(store);
  }

  /** Aborts when the process shuts down, which ends git and installers. */
  get signal(): AbortSignal {
    return this.closing.signal;
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.all([this.syncs.settled(), this.compiles.settled()]);
    await Promise.all([this.inspectors.reset(), stopEsbuild()]);
  }

  async unpack(id: string): Promise<UnpackedTree> {
    const isThere = (tree: UnpackedTree): boolean => existsSync(tree.listing);
    const tree = await this.trees.get(id, isThere, () =>
      unpackTree(this.store, this.folders.trees, id, this.trees.all()),
    );
    noteUse(tree.home);
    return tree;
  }

  async open(id: string): Promise<OpenVersion> {
    const version = await this.opened.get(
      id,
      (kept) => this.isStillValid(kept),
      () => this.openAnew(id),
    );
    for (const cached of [version.files?.tree, version.files?.prepared]) if (cached) noteUse(cached.home);
    return version;
  }

  /** Installs the version's Node packages if it must, and joins them with its files. */
  async prepare(
    layout: VersionLayout,
    { tree, place }: VersionFiles,
    withOwnPackages: boolean = false,
  ): Promise<Prepared> {
    const installs: Layer[] = [];
    for (const plan of place ? [] : layout.installs) installs.push(await this.installs.ensure(plan, tree));
    const onDisk = place && packagesOnDisk(tree, place);
    const prepared = await this.prepared.get(
      JSON.stringify([tree.id, onDisk?.key, installs, withOwnPackages]),
      ({ listing }) => existsSync(listing),
      () => {
        const packages = onDisk ?? packagesOfInstalls(installs);
        return prepare(this.folders.prepared, tree, withOwnPackages ? withStackyards(packages) : packages);
      },
    );
    noteUse(prepared.home);
    return prepared;
  }

  /** Whether opening the version would first have to install its packages. */
  async needsInstall(id: string): Promise<boolean> {
    const { layout } = await getVersion(this.store.db, id);
    if (layout.kind !== "module" || findPlace(layout, this.settings)) return false;
    return !layout.installs.every((plan) => this.installs.has(plan));
  }

  /** The files and the version ID of a program in this release's catalogue. */
  async readCatalogue(entry: ProgramEntry): Promise<CatalogueFiles> {
    const files = this.catalogue.get(entry.path) ?? (await readCatalogueFiles(entry));
    this.catalogue.set(entry.path, files);
    return files;
  }

  /** The cache may have been emptied, the programs folder may have come or gone, and its packages may have changed. */
  private isStillValid({ files, layout }: OpenVersion): boolean {
    if (!files) return true;
    const { tree, place, prepared } = files;
    if (layout.local && !isEqual(place, findPlace(layout, this.settings))) return false;
    if (![tree.listing, ...(prepared?.reads ?? [])].every((path) => existsSync(path))) return false;
    return !place || !prepared || prepared.packagesKey === packagesOnDisk(tree, place).key;
  }

  private async openAnew(id: string): Promise<OpenVersion> {
    const row = await getVersion(this.store.db, id);
    const stored: StoredVersion = { id, layout: row.layout, info: row.info };
    if (stored.layout.kind === "catalogue") {
      const entry = (await loadCatalogue()).get(row.program);
      const isOurs = entry && (await this.readCatalogue(entry)).id === id;
      if (isOurs) return { id, layout: stored.layout, entry };
    }
    const tree = await this.unpack(row.tree);
    try {
      return await openVersion(this, stored, tree);
    } catch (error) {
      if (error instanceof StackyardError || isOutage(error) || this.signal.aborted) throw error;
      throw brokenError(row.program, `Its version ${id}: ${messageOf(error)}`);
    }
  }
}

/** An LRU cache in which concurrent callers share the work of making a missing value. */
class SharedCache<Value extends object> {
  private readonly values: LRUCache<string, Value> = new LRUCache({ max: MOST_KEPT });
  private readonly making: SharedWork<Value> = new SharedWork();

  all(): Value[] {
    return [...this.values.values()];
  }

  async get(key: string, isValid: (value: Value) => boolean, make: () => Promise<Value>): Promise<Value> {
    const kept = this.values.get(key);
    const value = kept !== undefined && isValid(kept) ? kept : await this.making.run(key, make);
    this.values.set(key, value);
    return value;
  }
}
