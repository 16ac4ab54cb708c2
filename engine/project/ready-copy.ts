// A copy is brought up to date after each run, and marked as ready. The next run of the same files then takes it as it
// is, so its start costs the same however many files there are.
import { isEqual } from "es-toolkit";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Entry } from "../../programs/files/listing.js";
import { cleanCopy, updateCopy } from "./copy.js";
import { listOriginals, type CopyPlan } from "./originals.js";
import { mayNameItsPlace } from "./relocate.js";
import { START_MARK, touchedFolders } from "./touched.js";

const READY = "ready.json";

interface Ready {
  layers: CopyPlan["layers"];
  /** The entries that `relocate` may rewrite. */
  relocatable: Entry[];
}

/** Makes `<holder>/checkout` hold what the plan says, and nothing else. Gives the entries to relocate. */
export async function fillCopy(
  plan: CopyPlan,
  holder: string,
  signal?: AbortSignal,
  touched?: Set<string>,
): Promise<Entry[]> {
  const originals = await listOriginals(plan, signal);
  await updateCopy(originals, holder, signal, touched);
  return originals.filter(mayNameItsPlace);
}

/** Removes all that a run has written or changed. */
export async function makeReady(plan: CopyPlan, holder: string): Promise<void> {
  // What comes from a user's own folder can change at any time, so each run has to look at it.
  const takesFromDisk = Boolean(plan.fromDisk?.paths.length);
  const touched = takesFromDisk ? undefined : await touchedFolders(holder);
  rmSync(join(holder, START_MARK), { force: true });
  if (takesFromDisk) return cleanCopy(holder);
  const ready: Ready = { layers: plan.layers, relocatable: await fillCopy(plan, holder, undefined, touched) };
  writeFileSync(join(holder, READY), JSON.stringify(ready));
}

/** Undefined unless the copy is ready for this very plan. Either way, it no longer counts as ready. */
export function takeIfReady(plan: CopyPlan, holder: string): Entry[] | undefined {
  const file = join(holder, READY);
  if (!existsSync(file)) return undefined;
  const { layers, relocatable } = JSON.parse(readFileSync(file, "utf8")) as Ready;
  rmSync(file);
  return !plan.fromDisk?.paths.length && isEqual(layers, plan.layers) ? relocatable : undefined;
}
