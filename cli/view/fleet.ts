// The lines that describe a list's plan, tenants, shared values, windows and freezes.
import { groupBy } from "es-toolkit/array/groupBy";
import type { ApplyResult, TenantPlan } from "../../model/fleet/fleet.js";
import { stackIdOf } from "../../model/names.js";
import type { SharedSet, SharedUse } from "../../model/shared-values/shared-values.js";
import type { TenantSummary } from "../../model/tenants/tenants.js";
import type { Freeze, WindowUse } from "../../model/windows/windows.js";
import { differenceLines } from "./resource.js";
import { describeScope, nameSome } from "./rollout.js";
import { countOf, indent, listTable, paint, shorten } from "./text.js";

const signs: Record<TenantPlan["action"], string> = {
  create: "+",
  update: "~",
  retry: "~",
  label: "~",
  configure: "~",
  destroy: "-",
};
/** How many stacks are shown for each action. `--json` prints them all. */
const STACKS_SHOWN = 200;

export function planLines({ plan, shared, unchanged, notListed, calledOff }: ApplyResult): string[] {
  const lines = calledOff.map((id) => `This cancels what the earlier list's rollout, ${id}, has not started.`);
  const counts = shared.length > 0 ? [`${countOf(shared.length, "shared set")} to write`] : [];
  for (const { name, action, differences } of shared) {
    lines.push(`${signs[action]} ${action} the shared set ${name}`, ...indent(indent(differenceLines(differences))));
  }
  for (const [action, tenants] of Object.entries(groupBy(plan, (tenant) => tenant.action))) {
    // Nobody should agree to a destroy, or to the loss of a guard, that they were not shown.
    const shown = tenants.filter(
      ({ droppedGuards }, index) => index < STACKS_SHOWN || action === "destroy" || droppedGuards,
    );
    lines.push(...shown.flatMap(tenantLines));
    if (shown.length < tenants.length) lines.push(`… and ${tenants.length - shown.length} more to ${action}`);
    counts.push(`${tenants.length} to ${action}`);
  }
  lines.push(
    `${[...counts, `${unchanged} unchanged`].join(", ")}.${plan.length + shared.length + calledOff.length === 0 ? " There is nothing to do." : ""}`,
  );
  if (shared.length > 0)
    lines.push("Each stack gets the shared values with its next update. `stackyard rollout` starts one.");
  if (notListed.length > 0 && !plan.some(({ action }) => action === "destroy")) {
    lines.push(`No longer in the list, and left alone without --prune: ${shorten(notListed.join(", "), 500)}`);
  }
  return lines;
}

function tenantLines({ stack, action, differences, droppedGuards }: TenantPlan): string[] {
  const title = `${signs[action]} ${action} ${stack}`;
  const details = differenceLines(differences);
  if (droppedGuards)
    details.push(paint("red", `This loosens a guard, since the row no longer has ${droppedGuards.join(", ")}.`));
  return [action === "destroy" ? paint("red", title) : title, ...indent(indent(details))];
}

export function ownColumnsLine(titles: string[]): string {
  const named = shorten(titles.map((title) => JSON.stringify(title)).join(", "), 500);
  return `Ignoring ${countOf(titles.length, "column")}: ${named}. An input's column is inputs.NAME, and a label's is labels.NAME.`;
}

export function sharedTable(sets: SharedSet[]): string[] {
  const rows = sets.map((set) => {
    const keys = Object.entries(set.keys).flatMap(([part, names]) => names.map((name) => `${part}.${name}`));
    return [set.name, describeScope(set), `${set.updatedAt} by ${set.updatedBy}`, keys.join(", ")];
  });
  return listTable(["NAME", "STACKS", "CHANGED", "KEYS"], rows, "There are no shared values.");
}

export function sharedUseTable(uses: SharedUse[]): string[] {
  const rows = uses.map((use) => [stackIdOf(use), use.status, use.overrides.join(", ")]);
  return listTable(["STACK", "STATUS", "ITS OWN VALUES"], rows, "There are no such stacks.");
}

export function tenantTable(tenants: TenantSummary[]): string[] {
  const rows = tenants.map(({ name, stacks, stale }) => [name, String(stacks), String(stale)]);
  return listTable(["TENANT", "STACKS", "STALE"], rows, "There are no such tenants.");
}

export function windowTable(uses: WindowUse[]): string[] {
  const rows = uses.map(({ window: { cron, minutes, timezone }, opensAt, stacks }) => {
    return [cron, timezone, String(minutes), opensAt ?? "open now", nameSome(stacks)];
  });
  return listTable(["SCHEDULE", "TIME ZONE", "MINUTES", "OPENS", "STACKS"], rows, "No stack has a window.");
}

export function freezeTable(freezes: Freeze[]): string[] {
  const rows = freezes.map(({ id, from, until, createdBy, reason }) => [id, from, until, createdBy, reason]);
  return listTable(["ID", "FROM", "UNTIL", "BY", "REASON"], rows, "There are no freezes.");
}
