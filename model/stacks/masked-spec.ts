import { mapValues } from "es-toolkit";
import type { Change } from "../deployments/request.js";
import { invalid, type FieldIssue } from "../errors.js";
import { canonical, isObject, mergePatch, type Json, type JsonObject } from "../json.js";
import { MASK, Masker } from "../text/mask.js";
import { isSecretConfig } from "./config.js";
import { sensitiveValues, type Spec } from "./spec.js";

/** The spec as a reader without the scope `secrets` sees it. */
export function maskSpec(whole: Spec): Spec {
  const mask = maskFor(whole);
  const { own, shared, ...spec } = whole;
  return {
    ...spec,
    secrets: mapValues(spec.secrets, () => MASK),
    inputs: mapValues(spec.inputs, mask),
    config: mapValues(spec.config, mask),
    configPatch: spec.configPatch && mapValues(spec.configPatch, mask),
  };
}

/** A request's change as any reader sees it. `spec` is the result of the change. */
export function maskChange(change: Change, spec: Spec): Change {
  const { inputs, set, secrets, config, setConfig } = change;
  const mask = maskFor(spec);
  // A secret input that `set` overrides is not in the spec, so the two are shown merged.
  const merged = inputs && mergePatch(inputs, set ?? {});
  // A patch may hold part of a secret object, which the masker would not recognise. So its values come from the masked
  // result.
  const patched = !inputs && set ? shapedLike(set, mapValues(spec.inputs, mask)) : undefined;
  return {
    ...change,
    inputs: merged && mapValues(merged, mask),
    set: patched,
    secrets: secrets && mapValues(secrets, (value) => (value === null ? null : MASK)),
    config: config && mapValues(config, mask),
    setConfig: setConfig && mapValues(setConfig, mask),
  };
}

/** The patch, with each value that it sets taken from `result`. */
function shapedLike(patch: JsonObject, result: JsonObject): JsonObject {
  return mapValues(patch, (value, key) => {
    const shown = value === null ? null : (result[key] ?? MASK);
    return isObject(value) && isObject(shown) ? shapedLike(value, shown) : shown;
  });
}

function maskFor(spec: Spec): (value: Json) => Json {
  const masker = new Masker(sensitiveValues(spec));
  const secretObjects = new Set(spec.secretInputs.filter(isObject).map(canonical));
  const mask = (value: Json): Json => {
    if (isSecretConfig(value)) return { value: MASK, secret: true };
    if (Array.isArray(value)) return value.map(mask);
    if (!isObject(value)) return masker.json(value);
    return secretObjects.has(canonical(value)) ? MASK : mapValues(value, mask);
  };
  return mask;
}

const ADVICE = `holds the mask ${MASK} in a secret's place. Give the real value, or leave this one as it is`;

/**
 * Someone who edits masked inputs and sends them back must not deploy the mask in a secret's place. A mask inside a
 * longer text is refused only if the stack has secrets, since otherwise it cannot have replaced one.
 */
export function requireNoMasks(change: Change, before: Spec): void {
  const hasSecrets = sensitiveValues(before).length > 0;
  const isMask = (text: string): boolean => text === MASK || (hasSecrets && text.includes(MASK));
  const { program, version, profiles, ...values } = change;
  const issues: FieldIssue[] = pathsOf(values, isMask).map((path) => ({ path: path.join("."), message: ADVICE }));
  if (issues.length > 0) throw invalid("invalid_request", "The request is refused", issues);
}

function pathsOf(value: unknown, matches: (text: string) => boolean): string[][] {
  if (typeof value === "string") return matches(value) ? [[]] : [];
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) => pathsOf(item, matches).map((path) => [key, ...path]));
}
