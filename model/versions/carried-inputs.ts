// The inputs that a request carries over from another stack, together with its version.
import { isEqual } from "es-toolkit/predicate/isEqual";
import { StackyardError } from "../errors.js";
import { fieldsOf, isObject, mergePatch, ownValue, type Json, type JsonObject } from "../json.js";
import { isMapping, isSecretConfig } from "../stacks/config.js";
import { maskSpec } from "../stacks/masked-spec.js";
import type { Spec } from "../stacks/spec.js";

/** How many fields of a mapping an error names. */
const FIELDS_NAMED = 10;

function valueAt(inputs: JsonObject, fields: string[]): Json | undefined {
  let value: Json | undefined = inputs;
  for (const field of fields) value = isMapping(value) ? ownValue(value, field) : undefined;
  return value;
}

function refusal(path: string, why: string): StackyardError {
  return new StackyardError("invalid_request", `The input ${path} ${why}`);
}

/** The paths that a reader without the scope `secrets` does not see as they are. */
export function secretPathsOf(spec: Spec, paths: string[]): string[] {
  const shown = maskSpec(spec).inputs;
  return paths.filter((path) => {
    const fields = fieldsOf(path);
    // A mapping is refused later. Inside a secret one, even whether a field exists is secret.
    return fields.some((_field, index) => {
      const start = fields.slice(0, index + 1);
      const seen = valueAt(shown, start);
      return !isMapping(seen) && !isEqual(seen, valueAt(spec.inputs, start));
    });
  });
}

/**
 * Throws unless another stack would mask the input too. That is not so for an ordinary input which is masked only
 * because it holds one of its own stack's secrets. `schema` is the JSON Schema of the program's inputs.
 */
export function requireStaysSecret(spec: Spec, schema: JsonObject | null, path: string): void {
  const fields = fieldsOf(path);
  if (isSecretConfig(valueAt(spec.inputs, fields)) || isMarkedSecret(schema, fields)) return;
  throw refusal(path, "holds a secret, and is not marked as one, so another stack would show it.");
}

function isMarkedSecret(schema: unknown, fields: string[]): boolean {
  if (!isObject(schema)) return false;
  if (schema.secret === true) return true;
  const options = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(options)) {
    return options.every((option) => (isObject(option) && option.type === "null") || isMarkedSecret(option, fields));
  }
  const [field, ...rest] = fields;
  if (field === undefined) return false;
  return isMarkedSecret(ownValue(schema.properties as Json, field) ?? schema.additionalProperties, rest);
}

/** The request's `set`, with the values that the stack `sourceId` has at these paths. */
export function withCarriedInputs(set: JsonObject, sourceId: string, inputs: JsonObject, paths: string[]): JsonObject {
  let patch = set;
  for (const path of paths) {
    const fields = fieldsOf(path);
    const value = valueAt(inputs, fields) ?? null;
    if (value === null) throw refusal(path, `is not among the inputs of ${sourceId}.`);
    if (isMapping(value)) {
      // A patch would leave a stack the fields that the source lacks, so the two could still differ.
      const inner = Object.keys(value).slice(0, FIELDS_NAMED);
      throw refusal(path, `is a mapping. Name its fields: ${inner.map((field) => `${path}.${field}`).join(", ")}.`);
    }
    if (touches(set, fields)) throw refusal(path, "is also set by this request. Either copy it or set it.");
    const nested = fields.reduceRight<Json>((inner, field) => ({ [field]: inner }), value);
    patch = mergePatch(patch, nested as JsonObject, isMapping);
  }
  return patch;
}

/** Whether the patch sets or deletes the field, or a mapping that holds it. */
function touches(patch: JsonObject, [field = "", ...rest]: string[]): boolean {
  const value = ownValue(patch, field);
  return isMapping(value) && rest.length > 0 ? touches(value, rest) : value !== undefined;
}
