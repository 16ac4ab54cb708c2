// Writes stacks as the rows of a list, so that applying the list changes nothing.
import { omit } from "es-toolkit";
import type { Page, Paging } from "../../model/deployments/deployment.js";
import type { Tenant } from "../../model/fleet/fleet.js";
import { changedSettings } from "../../model/fleet/settings.js";
import type { Actor } from "../../model/identity/actor.js";
import { canonical, isObject, type Json } from "../../model/json.js";
import { DEFAULT_POOL, stackIdOf } from "../../model/names.js";
import { withoutShared } from "../../model/shared-values/layer.js";
import { maskSpec } from "../../model/stacks/masked-spec.js";
import { sensitiveValues, type Spec } from "../../model/stacks/spec.js";
import type { StackSearch } from "../../model/stacks/stack.js";
import { MASK } from "../../model/text/mask.js";
import { findStack } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import type { StackRow } from "../../store/tables.js";
import { forecastOf } from "../deployments/queue.js";
import { visibleAmong } from "../identity/access.js";
import type { Service } from "../service.js";
import { findStacks } from "../stacks/read.js";
import { defaultRowSettings, rowSettingsOf } from "./settings.js";

export async function exportStacks(service: Service, actor: Actor, query: Paging & StackSearch): Promise<Page<Tenant>> {
  const { items, next } = await findStacks(service, actor, query);
  const rows: Tenant[] = [];
  for (const summary of items) {
    const stack = await findStack(service.store.db, stackIdOf(summary));
    const row = stack && (await rowOf(service.store, actor, stack, summary.labels));
    if (row) rows.push(row);
  }
  return { items: rows, next };
}

/** Undefined for a stack that has no program yet, since any row would deploy it. */
async function rowOf(
  store: Store,
  actor: Actor,
  stack: StackRow,
  labels: Record<string, string>,
): Promise<Tenant | undefined> {
  // A list is compared with what the stack will have once its queue is done.
  const { spec } = await forecastOf(store, stack);
  if (spec.program === null) return undefined;
  const { inputs, config, keep } = valuesToExport(spec);

  const present = await rowSettingsOf(store.db, stack);
  // An expiry that was set by hand has no time to live that a row could repeat.
  if (present.ttlSeconds === undefined) keep.push("ttlSeconds");
  let settings = changedSettings(defaultRowSettings, present);
  const { dependsOn = [] } = settings;
  const visible = await visibleAmong(store.db, actor, dependsOn);
  if (dependsOn.some((id) => !visible.has(id))) {
    settings = omit(settings, ["dependsOn"]);
    keep.push("dependsOn");
  }
  const unlessEmpty = <Value extends object>(value: Value): Value | undefined =>
    Object.keys(value).length > 0 ? value : undefined;
  return {
    stack: stack.id,
    program: spec.program,
    // Any other stack's version belongs to rollouts, which a list that named it would undo.
    version: stack.pinned ? spec.version : undefined,
    pool: stack.pool === DEFAULT_POOL ? undefined : stack.pool,
    profiles: unlessEmpty(spec.profiles),
    labels: unlessEmpty(labels),
    inputs: unlessEmpty(inputs),
    config: unlessEmpty(config),
    ...settings,
    keep: unlessEmpty(keep),
  };
}

/** The stack's own inputs and config. A key whose value a list cannot hold is named in `keep` instead. */
function valuesToExport(spec: Spec): Pick<Spec, "inputs" | "config"> & { keep: string[] } {
  const own = withoutShared(spec);
  const masked = maskSpec({ ...own, secretInputs: [...spec.secretInputs, ...sensitiveValues(spec)] });
  const keptOf = (part: "inputs" | "config"): string[] =>
    Object.entries(own[part])
      .filter(([key, value]) => value === null || !fitsList(value) || canonical(value) !== canonical(masked[part][key]))
      .map(([key]) => key);
  const [inputs, config] = [keptOf("inputs"), keptOf("config")];
  return {
    inputs: omit(own.inputs, inputs),
    config: omit(own.config, config),
    keep: [...inputs.map((key) => `inputs.${key}`), ...config.map((key) => `config.${key}`)],
  };
}

/** In a list, null in a mapping means no value, a mask is refused, and a number that is too large is read as text. */
function fitsList(value: Json): boolean {
  if (typeof value === "string") return !value.includes(MASK);
  if (typeof value === "number") return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  if (Array.isArray(value)) return value.every(fitsList);
  return !isObject(value) || Object.values(value).every((item) => item !== null && fitsList(item));
}
