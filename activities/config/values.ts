// Decides which values a run adds to the stack's own config, and in what form Pulumi gets them.
import { mapValues, partition } from "es-toolkit";
import { StackyardError } from "../../model/errors.js";
import { isObject, type Json, type JsonObject } from "../../model/json.js";
import {
  isCiphertext,
  isMapping,
  isSecretConfig,
  mergeConfig,
  qualify,
  secretsInConfig,
} from "../../model/stacks/config.js";
import type { Spec } from "../../model/stacks/spec.js";
import type { Project } from "../../programs/project.js";
import { acceptedTags, ORIGINAL_TAGS_KEY, TAGS_KEY } from "../../state/tags.js";

/** A config value with its place in the stack's file. */
export interface Assignment {
  /** A config key with its namespace, and then the keys that lead into its value. */
  path: string[];
  value: Json;
  /** Whether the stack's own file has a value there. */
  replaces: boolean;
}

interface ConfigLayers {
  spec: Spec;
  project: string;
  /** A user's project has no `run` function, so it gets its inputs and secrets as config. */
  inputsAreConfig: boolean;
  /** The profiles' config, which has the lowest priority. */
  defaults: Record<string, string>;
  /** The config in the stack's own file. */
  own: JsonObject;
}

/** From lowest to highest priority: the profiles, the stack's own file, the request's config, inputs and secrets. */
export function assignmentsOf({ spec, project, inputsAreConfig, defaults, own }: ConfigLayers): Assignment[] {
  const unsetDefaults = Object.entries(defaults).filter(([key]) => !Object.hasOwn(own, key));
  const values = new Map<string, Json>([
    ...unsetDefaults,
    ...Object.entries(spec.configPatch ?? {}),
    ...Object.entries(spec.config),
  ]);
  if (inputsAreConfig) {
    for (const [name, value] of Object.entries(spec.inputs)) {
      const key = qualify(name, project);
      if (value !== null) values.set(key, layOver(values.get(key), value));
    }
    for (const [name, value] of Object.entries(spec.secrets))
      values.set(qualify(name, project), { value, secret: true });
  }
  const assignments = [...values].flatMap(([key, value]) => {
    const replacesWholeKey = Object.hasOwn(spec.config, key);
    return replacesWholeKey ? { path: [key], value, replaces: Object.hasOwn(own, key) } : mergeInto(own, [key], value);
  });
  return assignments.map((assignment) => ({ ...assignment, value: formForPulumi(assignment) }));
}

/** Replaces the stack's tags if Pulumi would not send them to the store. See state/tags.ts. */
export function withAcceptedTags(assignments: Assignment[], own: JsonObject, project?: Project): Assignment[] {
  const [ofTags, others] = partition(assignments, ({ path }) => path[0] === TAGS_KEY);
  const replaces = Object.hasOwn(own, TAGS_KEY);
  let original = replaces ? own[TAGS_KEY] : project?.tags;
  for (const { path, value } of ofTags) original = withValueAt(original, path.slice(1), value);
  const accepted = acceptedTags(original, project?.description ?? null);
  if (!accepted) return assignments;
  return [
    ...others,
    { path: [TAGS_KEY], value: accepted, replaces },
    { path: [ORIGINAL_TAGS_KEY], value: original ?? "", replaces: false },
  ];
}

function withValueAt(target: Json | undefined, [key, ...inner]: string[], value: Json): Json {
  if (key === undefined) return value;
  const mapping: JsonObject = isObject(target) ? target : {};
  return { ...mapping, [key]: withValueAt(mapping[key], inner, value) };
}

function layOver(under: Json | undefined, over: Json): Json {
  return isMapping(under) && isMapping(over) ? mergeConfig(under, over) : over;
}

/** Where both sides have a mapping, each of its keys is assigned by itself, so that the file's other keys stay. */
function mergeInto(parent: JsonObject, path: string[], value: Json): Assignment[] {
  const key = path.at(-1) ?? "";
  const replaces = Object.hasOwn(parent, key);
  const own = replaces ? parent[key] : undefined;
  if (!isMapping(own) || !isMapping(value) || isCiphertext(own)) return [{ path, value, replaces }];
  return Object.entries(value).flatMap(([inner, item]) => mergeInto(own, [...path, inner], item));
}

/**
 * A program gets every config value as text. Mappings and lists stay structured in the file, since Pulumi checks them
 * against the types that the project declares.
 */
function formForPulumi({ path, value }: Assignment): Json {
  const isWholeKey = path.length === 1;
  if (!holdsCiphertextShape(value)) return isWholeKey && typeof value !== "object" ? String(value) : value;
  if (!isWholeKey) {
    const reason = 'Pulumi takes a mapping whose only key is "secure" for an encrypted value';
    throw new StackyardError("invalid_request", `The config at ${path.join(".")} cannot be merged: ${reason}.`);
  }
  // As JSON text the value reaches the program unchanged, and Pulumi does not try to decrypt it.
  const text = JSON.stringify(replaceSecrets(value, (plain) => plain));
  return secretsInConfig(value).length > 0 ? { value: text, secret: true } : text;
}

/** Replaces each `{ value, secret: true }`, at any depth. */
export function replaceSecrets(value: Json, replacement: (plain: string) => Json): Json {
  if (isSecretConfig(value)) return replacement(value.value);
  if (Array.isArray(value)) return value.map((item) => replaceSecrets(item, replacement));
  return isMapping(value) ? mapValues(value, (item) => replaceSecrets(item, replacement)) : value;
}

/**
 * Pulumi writes a YAML stack file out and reads it again while it loads it. That drops a line break at the start of a
 * text, and fails on some other white space there. Such a text is only safe in a YAML file when it is encrypted.
 */
export function encryptWhatYamlHarms(value: Json): Json {
  if (typeof value === "string") {
    const harmed = value.includes("\n") && /^[\t\n\u2028\u2029]/.test(value);
    return harmed ? { value, secret: true } : value;
  }
  if (Array.isArray(value)) return value.map(encryptWhatYamlHarms);
  return isMapping(value) ? mapValues(value, encryptWhatYamlHarms) : value;
}

function holdsCiphertextShape(value: Json): boolean {
  if (Array.isArray(value)) return value.some(holdsCiphertextShape);
  return isMapping(value) && (isCiphertext(value) || Object.values(value).some(holdsCiphertextShape));
}

/**
 * JSON that YAML parsers read as the same value. It escapes the characters that YAML forbids or takes for line breaks.
 */
export function literal(value: unknown): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, escape);
}
