// Gives stacks the settings of their rows. The rights, the checks and the audit entries are those of `configure`.
import { difference, pick, sortBy } from "es-toolkit";
import type { ListedKeys, Tenant } from "../../model/fleet/fleet.js";
import {
  changedSettings,
  guardsLiftedBy,
  settingDifferences,
  settingNames,
  settingsIn,
  type RowSettings,
  type SettingName,
} from "../../model/fleet/settings.js";
import type { Actor } from "../../model/identity/actor.js";
import type { Difference } from "../../model/stacks/comparison.js";
import { depths, graphOf } from "../../model/stacks/graph.js";
import type { StackPatch } from "../../model/stacks/stack.js";
import { dependsOnOf } from "../../store/dependencies.js";
import { lockStack, settingsOf } from "../../store/stacks.js";
import type { Db, StackRow } from "../../store/tables.js";
import type { Service } from "../service.js";
import { configureLocked, defaultSettings } from "../stacks/configure.js";
import { lockDependsOn } from "../stacks/depends-on.js";
import type { Transaction } from "../transaction.js";

/** What a stack has if nobody has configured it. */
export const defaultRowSettings: RowSettings = settingsIn({ ...defaultSettings, dependsOn: [], ttlSeconds: null });

/** A stack's settings, in the form that a row gives them. */
export async function rowSettingsOf(db: Db, stack: StackRow | undefined): Promise<RowSettings> {
  if (!stack) return defaultRowSettings;
  const dependsOn = await dependsOnOf(db, stack.id);
  // A time to live counts from when it was set. While it stays the same in the list, it must not start again.
  const ttlSeconds = stack.expires_at === null ? null : stack.listed_keys?.ttlSeconds;
  return settingsIn({ ...settingsOf(stack), dependsOn, ttlSeconds });
}

interface SettingsChange {
  /** Only the settings that change. */
  patch: RowSettings;
  differences: Difference[];
  /** What to put on record of the settings that lists have given the stack. */
  keys: Pick<ListedKeys, "settings" | "ttlSeconds">;
  /** The guards that go only because the row no longer names them. */
  droppedGuards: SettingName[];
}

/** A setting that is in `earlier`, and that the row neither gives nor keeps, returns to its default. */
export async function settingsChangeFor(
  db: Db,
  tenant: Tenant,
  stack: StackRow | undefined,
  earlier: ListedKeys,
): Promise<SettingsChange> {
  const given = settingsIn(tenant);
  const named = settingNames.filter((name) => given[name] !== undefined || earlier.settings?.includes(name));
  if (named.length === 0) return { patch: {}, differences: [], keys: {}, droppedGuards: [] };

  const dropped = named.filter((name) => given[name] === undefined && !tenant.keep?.includes(name));
  const present = await rowSettingsOf(db, stack);
  const patch = changedSettings(present, { ...pick(defaultRowSettings, dropped), ...given });
  const listed = difference(named, dropped);
  const { ttlSeconds } = listed.includes("ttlSeconds") ? { ...present, ...given } : {};
  return {
    patch,
    differences: settingDifferences(present, patch),
    keys: { settings: listed.length > 0 ? listed : undefined, ttlSeconds: ttlSeconds ?? undefined },
    droppedGuards: stack ? guardsLiftedBy(patch, dropped, settingsOf(stack)) : [],
  };
}

export interface StackToConfigure {
  id: string;
  patch: StackPatch;
}

/** Puts each stack after those that it will depend on, since they have to exist by then. */
export function inOrderOfDependencies(stacks: StackToConfigure[]): StackToConfigure[] {
  const edges = stacks.flatMap(({ id, patch }) => (patch.dependsOn ?? []).map((target) => [id, target] as const));
  const depthOf = depths(graphOf(edges));
  return sortBy(stacks, [({ id }) => depthOf.get(id) ?? 0]);
}

/** Takes the stacks' rows in the order of their IDs, as other transactions do, so that no two wait for each other. */
export async function lockToConfigure(trx: Db, stacks: StackToConfigure[]): Promise<void> {
  if (stacks.some(({ patch }) => patch.dependsOn)) await lockDependsOn(trx);
  for (const { id } of sortBy(stacks, ["id"])) await lockStack(trx, id);
}

export async function configureTenants(
  service: Service,
  tx: Transaction,
  actor: Actor,
  stacks: StackToConfigure[],
): Promise<void> {
  await lockToConfigure(tx.db, stacks);
  for (const { id, patch } of stacks) await configureLocked(service, tx, actor, await lockStack(tx.db, id), patch);
}
