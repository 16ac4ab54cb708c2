// Reads and exports the audit log.
import { pick } from "es-toolkit/object/pick";
import { once } from "node:events";
import type { AuditEntry } from "../../model/audit/audit.js";
import { connect, largestPage } from "../connect.js";
import type { AuditFlags } from "../declare/identity.js";
import { timeOf } from "../request.js";
import { csvOf, type ListFlags } from "../view/csv.js";
import { auditCells, auditColumns, auditLines } from "../view/identity.js";
import { note } from "../view/text.js";

/** It prints a page at a time, so an export of any size takes little memory. */
export async function audit(flags: AuditFlags): Promise<void> {
  const client = connect(flags);
  const given = pick(flags, ["actor", "action", "target", "project", "outcome"]);
  const filter = { ...given, since: timeOf(flags.since), until: timeOf(flags.until) };
  let left = flags.all ? Infinity : flags.limit;
  let cursor: string | undefined;
  do {
    const { items, next } = await client.audit({ ...filter, cursor, limit: Math.min(left, largestPage) });
    const isFlushed = process.stdout.write(textOf(items, flags, cursor === undefined));
    if (!isFlushed) await once(process.stdout, "drain");
    left -= items.length;
    cursor = next ?? undefined;
  } while (cursor !== undefined && left > 0);
  if (cursor !== undefined) note("There are older entries. --all prints them too.");
}

function textOf(entries: AuditEntry[], flags: ListFlags, isFirstPage: boolean): string {
  if (flags.csv) return csvOf(entries.map(auditCells), auditColumns, isFirstPage);
  const lines = flags.json ? entries.map((entry) => JSON.stringify(entry)) : auditLines(entries, isFirstPage);
  return lines.map((line) => `${line}\n`).join("");
}
