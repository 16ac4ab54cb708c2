// The values that a rollout sets, as any reader may see them.
import { isEqual, mapValues } from "es-toolkit";
import type { JsonObject } from "../json.js";
import { maskChange } from "../stacks/masked-spec.js";
import type { Spec } from "../stacks/spec.js";
import { MASK } from "../text/mask.js";
import type { RolloutChange, ShownChange } from "./rollout.js";

/**
 * Only a program knows which of its inputs are secret, so `specs` has the result of the change on a stack of each
 * version. A value is shown only if all of them show it alike. With none, every value is hidden.
 */
export function maskRolloutChange(change: RolloutChange, specs: Spec[]): ShownChange {
  const masked = specs.map((spec) => maskChange(change, spec));
  const partOf = (part: "set" | "secrets" | "config" | "setConfig"): JsonObject =>
    mapValues(change[part] ?? {}, (value, key) => {
      if (value === null) return null;
      const [first = MASK, ...others] = masked.map((shown) => shown[part]?.[key] ?? MASK);
      return others.every((other) => isEqual(other, first)) ? first : MASK;
    });
  return {
    inputs: partOf("set"),
    secrets: partOf("secrets"),
    config: { ...partOf("setConfig"), ...partOf("config") },
    profiles: change.profiles ?? null,
  };
}
