// The lines that describe what a list of tenants would change.
import { groupBy } from "es-toolkit/array/groupBy";
import type { ApplyResult, TenantPlan } from "../../model/fleet/fleet.js";
import { differenceLines } from "./resource.js";
import { countOf, indent, paint, shorten } from "./text.js";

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
