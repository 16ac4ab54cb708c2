// The states that a crash could leave, and the real CLI's verdict on them.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { findFlaw } from "../../state/integrity.js";
import type { Entry } from "../../state/journal/entry.js";
import { replay } from "../../state/journal/replay.js";
import { emptyState, resourcesOf, type State } from "../../state/snapshot.js";
import { fileBackend } from "./backends.js";
import { PROJECT } from "./declarations.js";
import type { Lab } from "./lab.js";

/** One for each prefix of the entries, in the order in which the store got them. */
export function statesOfPrefixes(base: State, entries: Entry[]): State[] {
  const manifest = emptyState.deployment!.manifest!;
  return entries.map((_, index) => {
    const state = replay(base, entries.slice(0, index + 1), manifest);
    const flaw = findFlaw(state);
    if (flaw) throw new Error(`After ${index + 1} entries, ${flaw}.`);
    return state;
  });
}

/**
 * It throws if the CLI objects. One `pulumi stack import` judges all of the states: each gets a project name of its
 * own in its URNs, so that none can lean on another's resources.
 */
export async function importAll(lab: Lab, dir: string, states: State[]) {
  const distinct = new Set(states.map((state) => JSON.stringify(resourcesOf(state))));
  const resources = [...distinct].flatMap((json, index) =>
    JSON.parse(json.replaceAll(`::${PROJECT}::`, `::${PROJECT}-${index}::`)),
  );
  const features = [...new Set(states.flatMap((state) => state.features ?? []))];
  const deployment = { ...states.at(-1)?.deployment, pending_operations: undefined, resources };
  const backend = fileBackend(lab, dir);
  const file = join(dir, "prefixes.json");
  writeFileSync(file, JSON.stringify({ version: features.length > 0 ? 4 : 3, features, deployment }));
  await backend.import(file);
}
