// Brings stacks and versions of earlier store formats up to date. It needs the programs, so SQL alone cannot do it.
import { groupBy, sortBy, uniqBy } from "es-toolkit";
import { orRefusal, StackyardError } from "../../model/errors.js";
import type { VersionLayout } from "../../model/versions/layout.js";
import { asBytes, isAtOrBelow, withoutStrays } from "../../programs/files/listing.js";
import { loadTree, storeTree, type TreeEntry } from "../../programs/versions/tree.js";
import { updateStack } from "../../store/stacks.js";
import { listStacksWithoutVersion, listVersionsWithLayoutKey, replaceVersionFiles } from "../../store/versions.js";
import { rememberedSpec } from "../deployments/queue.js";
import type { Service } from "../service.js";
import { transactOnStack } from "../transaction.js";
import { requireProgram } from "./known-programs.js";

/** Until store format 6, a run took from the disk whatever a version of the `programs` setting did not cover. */
interface EarlierLayout extends VersionLayout {
  local: { name: string; covers: string[]; leavesOut: string[] };
}

/** Adds those files to each such version, as they are now. A host without the folder leaves that to another. */
export async function completeEarlierVersions({ store, codeCache }: Service): Promise<void> {
  const rows = await listVersionsWithLayoutKey(store.db, "covers");
  if (rows.length === 0) return;
  const { parts } = await codeCache.programsFolders.read(false);

  for (const row of rows) {
    const { local, ...layout } = row.layout as EarlierLayout;
    const part = parts.find(({ candidates }) =>
      candidates.some((candidate) => candidate.entry === layout.entry && candidate.local?.name === local.name),
    );
    if (!part) continue;
    const isIn = (folders: string[], { path }: TreeEntry): boolean => folders.some((top) => isAtOrBelow(path, top));
    const onDisk = await loadTree(store, await part.snapshot.store());
    const missing = onDisk.filter((entry) => !isIn(local.covers, entry) || isIn(local.leavesOut, entry));
    const excluded = part.coverage.excluded.map((path) => `/${asBytes(path)}`);
    const kept = (await loadTree(store, row.tree)).filter((entry) => !isIn(excluded, entry));
    const entries = uniqBy([...kept, ...missing], ({ path }) => path);
    const tree = await storeTree(store, withoutStrays(sortBy(entries, ["path"])));
    await replaceVersionFiles(store.db, row, tree, { ...layout, local: { name: local.name } });
  }
}

/**
 * Store formats 1 and 2 kept no code. Such a stack gets its program's current version, which is marked as assumed: a
 * drift repair first checks that it would change nothing else.
 */
export async function giveStacksVersions(service: Service): Promise<void> {
  const stacks = await listStacksWithoutVersion(service.store.db);
  for (const [program, own] of Object.entries(groupBy(stacks, (stack) => stack.program))) {
    const offered = await orRefusal(requireProgram(service, program));
    if (offered instanceof StackyardError) continue;
    for (const { id } of own) {
      await transactOnStack(service, id, async (tx, stack) => {
        if (stack.program !== program || stack.version !== null) return;
        const spec = tx.keys.seal({ ...rememberedSpec(tx, stack), version: offered.current }, id);
        await updateStack(tx.db, stack, { spec, version: offered.current });
      });
    }
  }
}
