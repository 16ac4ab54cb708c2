// Reads and exports the audit log.
import { pick } from "es-toolkit/object/pick";
import { once } from "node:events";
import type { AuditEntry } from "../../model/audit/audit.js";
import { connect, largestPage } from "../connect.js";
import type { AuditFlags } from "../declare/identity.js";
import { timeOf } from "../request.js";
import { csvOf, type ListFlags } from "../view/csv.js";
import { note, shorten, table } from "../view/text.js";

const LONGEST_DETAILS = 160;

const columns = [
  "id",
  "time",
  "actor",
  "kind",
  "owner",
  "tokenId",
  "via",
  "address",
  "action",
  "target",
  "outcome",
  "details",
];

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
  if (flags.csv) {
    const rows = entries.map(({ actor: { name, ...actor }, ...entry }) => ({ ...entry, actor: name, ...actor }));
    return csvOf(rows, columns, isFirstPage);
  }
  const lines = flags.json ? entries.map((entry) => JSON.stringify(entry)) : auditLines(entries, isFirstPage);
  return lines.map((line) => `${line}\n`).join("");
}

function auditLines(entries: AuditEntry[], withHeader: boolean): string[] {
  if (entries.length === 0) return withHeader ? ["There are no such entries."] : [];
  const rows = entries.map(({ time, actor, via, action, target, targetName, outcome, details }) => [
    time,
    [actor.name, actor.owner !== actor.name && `of ${actor.owner}`, via && `via ${via}`].filter(Boolean).join(" "),
    outcome === "refused" ? `${action} (refused)` : action,
    targetName ? `${targetName} (${target})` : target,
    shorten(typeof details.reason === "string" ? details.reason : JSON.stringify(details), LONGEST_DETAILS),
  ]);
  return table(withHeader ? [["TIME", "ACTOR", "ACTION", "TARGET", "DETAILS"], ...rows] : rows);
}
