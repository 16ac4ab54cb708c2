// A list of tenants, and what it takes to make the fleet match it. docs/guides/fleet.md has the rules.
import { isEmptyObject, mapKeys, mapValues, pick, union } from "es-toolkit";
import { z } from "zod";
import {
  atMostEntries,
  deploymentRequestSchema,
  labelKeySchema,
  labelValueSchema,
  nameSchema,
  selectorSchema,
  stackIdSchema,
  type Change,
  type LabelPatch,
} from "../deployments/request.js";
import { canonical, changedKeys, isObject, mergePatch, ownValue, type Json, type JsonObject } from "../json.js";
import { limits } from "../limits.js";
import { parseStackId } from "../names.js";
import { planShape, rolloutSchema } from "../rollouts/rollout.js";
import { sharedPatchSchema } from "../shared-values/shared-values.js";
import { differenceSchema } from "../stacks/comparison.js";
import { qualify } from "../stacks/config.js";
import type { Spec } from "../stacks/spec.js";
import { rowSettingsSchema, settingNames } from "./settings.js";

const keptKeySchema = z
  .string()
  .refine((key) => /^(inputs|config|labels)\./.test(key) || settingNames.some((name) => name === key), {
    error: "expected a setting, inputs.NAME, config.NAME or labels.NAME",
  });

export const tenantSchema = deploymentRequestSchema
  .pick({ program: true, version: true, inputs: true, config: true, profiles: true })
  .extend({
    stack: stackIdSchema,
    pool: nameSchema.optional().describe("A new stack starts in this pool, and any other must be in it already"),
    labels: z
      .record(labelKeySchema, labelValueSchema)
      .refine(...atMostEntries(limits.labels))
      .optional(),
    ...rowSettingsSchema.shape,
    keep: z
      .array(keptKeySchema)
      .max(limits.entries)
      .optional()
      .describe("Keys that stay as they are though the row lacks them, such as inputs.password"),
  });
export type Tenant = z.infer<typeof tenantSchema>;

export const listedSetSchema = sharedPatchSchema.omit({ set: true });
export type ListedSet = z.infer<typeof listedSetSchema>;

export const applyRequestSchema = z
  .strictObject(planShape)
  .omit({ operation: true, stale: true, program: true, version: true, promote: true })
  .extend({
    stacks: z.array(tenantSchema).max(limits.tenants),
    shared: z
      .record(nameSchema, listedSetSchema)
      .refine(...atMostEntries(limits.sharedSets))
      .optional()
      .describe("Sets of shared values, by name. Each is given whole, and other sets are left alone"),
    prune: z.boolean().optional().describe("Destroy the stacks that an earlier list had, and this one lacks"),
    selector: selectorSchema.optional().describe("Prune only among these"),
    project: nameSchema.optional().describe("Prune in this project. Default: in those that the list names"),
    dryRun: z.boolean().default(false).describe("Only answer with the plan"),
    digest: z.string().optional().describe("Refuse unless the plan still has this digest"),
    destroyCount: z.number().int().min(0).optional().describe("How many stacks `prune` is meant to destroy"),
  })
  .refine(({ stacks, shared = {}, prune }) => stacks.length > 0 || (!isEmptyObject(shared) && !prune), {
    path: ["stacks"],
    error: "expected at least one stack, unless the list has shared sets and does not prune",
  });
export type ApplyRequest = z.input<typeof applyRequestSchema>;
export type ParsedApplyRequest = z.infer<typeof applyRequestSchema>;

const tenantPlanSchema = z.object({
  stack: z.string(),
  action: z
    .enum(["create", "update", "retry", "label", "configure", "destroy"])
    .describe("`retry` deploys a stack that has the list's values, but whose last up did not succeed"),
  differences: z.array(differenceSchema),
  droppedGuards: z
    .array(z.string())
    .optional()
    .describe("The guards that are lifted because the row no longer names them. That takes the plan's `digest`"),
});
export type TenantPlan = z.infer<typeof tenantPlanSchema>;

const setPlanSchema = z.object({
  name: z.string(),
  action: z.enum(["create", "update"]),
  differences: z.array(differenceSchema).describe("With a mask in place of each value"),
});
export type SetPlan = z.infer<typeof setPlanSchema>;

export const applyResultSchema = z.object({
  plan: z.array(tenantPlanSchema),
  shared: z.array(setPlanSchema).describe("The sets of shared values that change"),
  unchanged: z.number(),
  notListed: z.array(z.string()).describe("The stacks that `prune` would destroy"),
  digest: z.string(),
  calledOff: z.array(z.string()).describe("The rollouts of earlier lists whose place this one takes"),
  rollouts: z.array(rolloutSchema).describe("One for the ups and one for the destroys, if there are any"),
});
export type ApplyResult = z.infer<typeof applyResultSchema>;

/**
 * The keys that lists have given a stack. When one disappears from the list, it is deleted. All other keys are left
 * alone.
 */
export interface ListedKeys {
  inputs: string[];
  config: string[];
  labels: string[];
  /** A setting that disappears from the list returns to its default. */
  settings?: string[];
  /** The time to live that a list gave, from which the stack's expiry was worked out. */
  ttlSeconds?: number;
}

type KeyedPart = "inputs" | "config" | "labels";

export const noListedKeys: ListedKeys = { inputs: [], config: [], labels: [] };

interface TenantChange {
  /** Each of its fields is absent unless it changes something. */
  change: Change;
  labels: LabelPatch;
  keys: ListedKeys;
}

/** What it takes to make a stack match its row in the list. `own` is the stack's spec without shared values. */
export function changeFor(
  tenant: Tenant,
  own: Spec,
  labels: Record<string, string>,
  earlier: ListedKeys,
): TenantChange {
  const { project } = parseStackId(tenant.stack);
  const wanted = {
    inputs: mergePatch({}, tenant.inputs ?? {}),
    config: mergePatch(
      {},
      mapKeys(tenant.config ?? {}, (_value, key) => qualify(key, project)),
    ),
    labels: tenant.labels ?? {},
  };
  // A key stays on record until the stack has really lost it, since the deployment that deletes it may never run.
  const keysOf = (part: KeyedPart, present: JsonObject): string[] =>
    union(
      Object.keys(wanted[part]),
      earlier[part].filter((key) => Object.hasOwn(present, key)),
    ).sort();
  const keys = {
    inputs: keysOf("inputs", own.inputs),
    config: keysOf("config", own.config),
    labels: keysOf("labels", labels),
  };

  const kept = tenant.keep?.map((key) => key.replace(/(?<=^config\.).*/, (name) => qualify(name, project))) ?? [];
  const compared = (part: KeyedPart): string[] =>
    keys[part].filter((key) => Object.hasOwn(wanted[part], key) || !kept.includes(`${part}.${key}`));
  const set = patchBetween(pick(own.inputs, compared("inputs")), wanted.inputs);
  const config = changedValues(pick(own.config, compared("config")), wanted.config);
  const change: Change = {};
  if (tenant.program !== undefined && tenant.program !== own.program) change.program = tenant.program;
  if (tenant.profiles && canonical(tenant.profiles) !== canonical(own.profiles)) change.profiles = tenant.profiles;
  if (!isEmptyObject(set)) change.set = set;
  if (!isEmptyObject(config)) change.config = config;
  return { change, labels: changedValues(pick(labels, compared("labels")), wanted.labels), keys };
}

/** Each key whose value differs, with its new value. Null stands for one that has gone. */
function changedValues<Value extends Json>(
  from: Record<string, Value>,
  to: Record<string, Value>,
): Record<string, Value | null> {
  return Object.fromEntries(changedKeys(from, to).map((key) => [key, (ownValue(to, key) ?? null) as Value | null]));
}

/** The merge patch that turns one into the other. */
function patchBetween(from: JsonObject, to: JsonObject): JsonObject {
  return mapValues(changedValues(from, to), (value, key) => {
    const before = from[key];
    return isObject(before) && isObject(value) ? patchBetween(before, value) : value;
  });
}
