// Keeps a change of settings from overwriting one that its sender has not seen.
import { z } from "zod";
import { atMostEntries, jsonSchema } from "../deployments/request.js";
import { invalid } from "../errors.js";
import { canonical, ownValue, type Json, type JsonObject } from "../json.js";
import { limits } from "../limits.js";
import type { StackPatch } from "./stack.js";

const LABEL_PREFIX = "labels.";

export const shownSettingsSchema = z
  .record(z.string().max(200), jsonSchema)
  .refine(...atMostEntries(limits.entries))
  .describe("Settings, `expiresAt` and `labels.NAME` as they were shown, with null for none. Stop if one has changed");

function valueAt(settings: JsonObject, path: string): Json | undefined {
  if (!path.startsWith(LABEL_PREFIX)) return ownValue(settings, path);
  return ownValue(settings.labels, path.slice(LABEL_PREFIX.length));
}

/** A setting that already has the patch's value has lost nothing, so a patch that is sent twice succeeds twice. */
export function requireAsShown(id: string, shown: JsonObject, now: JsonObject, patch: StackPatch): void {
  const unknown = Object.keys(shown).find((path) => !path.startsWith(LABEL_PREFIX) && !Object.hasOwn(now, path));
  if (unknown !== undefined) {
    throw invalid("invalid_request", "The request is refused", [
      { path: `ifSettings.${unknown}`, message: "is not a setting" },
    ]);
  }
  const issues = Object.entries(shown).flatMap(([path, seen]) => {
    const present = valueAt(now, path) ?? null;
    const isPresent = (value: Json | undefined): boolean =>
      value !== undefined && canonical(value) === canonical(present);
    if (isPresent(seen) || isPresent(valueAt(patch, path))) return [];
    return [{ path, message: "has been changed since it was shown" }];
  });
  if (issues.length > 0) throw invalid("superseded", `The settings of ${id} were not saved`, issues);
}
