// The lines that describe callers, tokens, people and the audit log.
import type { AuditEntry } from "../../model/audit/audit.js";
import type { Me, Person, Token } from "../../model/identity/identity.js";
import type { ListView } from "./csv.js";
import { indent, listTable, plain, shorten, table } from "./text.js";

const LONGEST_DETAILS = 160;

function describeGrant({ scopes, projects, profiles, selector, programs }: Me["grants"][number]): string {
  const limits = Object.entries({ projects, labels: selector && [selector], profiles, programs }).flatMap(
    ([name, allowed]) => (allowed ? `${name} ${allowed.join(", ") || "(none)"}` : []),
  );
  return [scopes.join(", "), ...limits].join("; ");
}

export function meLines(url: string, me: Me): string[] {
  const owner = me.owner === me.name ? "" : ` of ${me.owner}`;
  const until = me.expiresAt ? `, until ${me.expiresAt}` : "";
  const grants = me.grants.length > 0 ? me.grants.map(describeGrant) : ["no rights"];
  return [`${me.name} (${me.kind}${owner}) at ${url}${until}`, ...indent(grants)].map(plain);
}

export const tokenView: ListView<Token> = {
  lines(tokens) {
    const rows = tokens.map((token) => [
      token.id,
      token.name,
      token.createdBy,
      token.status === "active" ? token.expiresAt : token.status,
      token.lastUsedAt ?? "never",
      token.statusReason ?? token.grants.map(describeGrant).join(" | "),
    ]);
    return listTable(["ID", "NAME", "MADE BY", "EXPIRES", "LAST USED", "RIGHTS"], rows, "There are no tokens.");
  },
  columns: [
    "id",
    "kind",
    "name",
    "owner",
    "createdBy",
    "createdAt",
    "expiresAt",
    "lastUsedAt",
    "revokedAt",
    "scopes",
    "projects",
    "profiles",
    "selector",
    "programs",
    "status",
  ],
};

export const personView: ListView<Person> = {
  lines(people) {
    const rows = people.map((one) => [one.id, one.name, one.signedInAt, shorten(one.groups.join(", "), 100)]);
    return listTable(["ID", "NAME", "SIGNED IN", "GROUPS"], rows, "Nobody has signed in.");
  },
  columns: ["id", "name", "issuer", "subject", "signedInAt", "groups"],
};

export const auditColumns = [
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

export function auditCells({ actor, ...entry }: AuditEntry): object {
  const { name, ...others } = actor;
  return { ...entry, actor: name, ...others };
}

export function auditLines(entries: AuditEntry[], withHeader: boolean): string[] {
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
