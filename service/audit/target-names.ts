// An entry names a token, a person or a freeze by its ID, which stays the same. People know them by their names.
import type { AuditEntry } from "../../model/audit/audit.js";
import { readNamesOfTargets } from "../../store/audit.js";
import type { Db } from "../../store/tables.js";

export async function withTargetNames(db: Db, entries: AuditEntry[]): Promise<AuditEntry[]> {
  const names = await readNamesOfTargets(
    db,
    entries.map(({ target }) => target),
  );
  return entries.map((entry) => ({ ...entry, targetName: names.get(entry.target) || nameOnRecord(entry) }));
}

/** What has been removed since is known only by what the entry itself says. */
function nameOnRecord({ action, outcome, actor, details }: AuditEntry): string | undefined {
  if (outcome === "refused") return undefined;
  if (action.startsWith("session.")) return actor.name;
  if (action.startsWith("freeze.")) return details.reason as string | undefined;
  return /^(token|person)\./.test(action) ? (details.name as string | undefined) : undefined;
}
