// An entry gives a token, a person, a freeze or a rollout by its ID. People know them by their names.
import { uniq } from "es-toolkit";
import type { AuditEntry } from "../../model/audit/audit.js";
import { orRefusal, StackyardError } from "../../model/errors.js";
import type { Actor } from "../../model/identity/actor.js";
import { readNamesOfTargets } from "../../store/audit.js";
import { readRollout } from "../rollouts/read.js";
import type { Service } from "../service.js";

export async function withTargetNames(service: Service, reader: Actor, entries: AuditEntry[]): Promise<AuditEntry[]> {
  const targets = uniq(entries.map(({ target }) => target));
  const names = await readNamesOfTargets(service.store.db, targets);
  for (const id of targets.filter((target) => /^rol_\w+$/.test(target))) {
    const rollout = await orRefusal(readRollout(service, reader, id));
    if (!(rollout instanceof StackyardError)) names.set(id, rollout.title);
  }
  return entries.map((entry) => ({ ...entry, targetName: names.get(entry.target) || nameOnRecord(entry) }));
}

/** What has been removed since is known only by what the entry itself says. */
function nameOnRecord({ action, outcome, actor, details }: AuditEntry): string | undefined {
  if (outcome === "refused") return undefined;
  if (action.startsWith("session.")) return actor.name;
  if (action.startsWith("freeze.")) return details.reason as string | undefined;
  return /^(token|person)\./.test(action) ? (details.name as string | undefined) : undefined;
}
