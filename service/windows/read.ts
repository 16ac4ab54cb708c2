import { sortBy } from "es-toolkit";
import type { Page } from "../../model/deployments/deployment.js";
import { stackFilterFor } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import { canonical } from "../../model/json.js";
import { waitAt, type WindowUse } from "../../model/windows/windows.js";
import { listStacksWithWindows } from "../../store/windows.js";
import type { Service } from "../service.js";

/** Each window that some stack has, the most used first. */
export async function findWindows({ store }: Service, actor: Actor): Promise<Page<WindowUse>> {
  const now = Date.now();
  const uses = new Map<string, WindowUse>();
  const { reach } = stackFilterFor(actor, "read");
  for (const { id, maintenance_window: window } of await listStacksWithWindows(store.db, reach)) {
    if (!window) continue;
    const use = uses.get(canonical(window)) ?? { window, opensAt: waitAt(now, window, [])?.until ?? null, stacks: [] };
    use.stacks.push(id);
    uses.set(canonical(window), use);
  }
  return { items: sortBy([...uses.values()], [({ stacks }) => -stacks.length]), next: null };
}
