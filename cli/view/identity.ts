// The lines that describe callers and tokens.
import type { Me, Token } from "../../model/identity/identity.js";
import { indent, listTable, plain } from "./text.js";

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

export function tokenTable(tokens: Token[]): string[] {
  const rows = tokens.map((token) => [
    token.id,
    token.name,
    token.createdBy,
    token.status === "active" ? token.expiresAt : token.status,
    token.lastUsedAt ?? "never",
    token.statusReason ?? token.grants.map(describeGrant).join(" | "),
  ]);
  return listTable(["ID", "NAME", "MADE BY", "EXPIRES", "LAST USED", "RIGHTS"], rows, "There are no tokens.");
}
