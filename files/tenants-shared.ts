// The sets of shared values in a YAML list. No message here quotes a value, since it may be a secret.
import { mapValues, omitBy } from "es-toolkit";
import { nameSchema, parseWith } from "../model/deployments/request.js";
import { StackyardError } from "../model/errors.js";
import { listedSetSchema, type ListedSet } from "../model/fleet/fleet.js";
import { isObject, type Json, type JsonObject } from "../model/json.js";
import type { ParsedDocument } from "./document.js";
import { valueOf } from "./values.js";

type Variables = Record<string, string | undefined>;

/** A set whose values have not been given their types yet. */
interface RawSet {
  name: string;
  line: number;
  /** Throws if the set cannot be read. */
  read: (inputsSchema: JsonObject | null, variables: Variables) => ListedSet;
}

const text = { type: "string" };

export function yamlSets(document: ParsedDocument): RawSet[] {
  const { contents, root, lineOf, fail } = document;
  const sets = isObject(contents) ? contents.shared : undefined;
  const untyped = sets === undefined ? null : valueOf({ ...document, contents: sets });
  if (untyped === null) return [];
  if (!isObject(untyped)) return fail(root, 'expected "name: set" lines under `shared:`');
  return Object.entries(sets as object).map(([name, set]: [string, unknown]) => ({
    name,
    line: lineOf(["shared", name]) ?? 1,
    read(inputs, variables) {
      parseWith(nameSchema, name, "invalid_file", "the set's name");
      const properties = { selector: text, project: text, program: text, inputs: inputs ?? {} };
      const value = valueOf({ ...document, contents: set }, { type: "object", $defs: inputs?.$defs ?? {}, properties });
      const given = isObject(value)
        ? withSecrets(name, omitBy(value, (field) => field === null) as JsonObject, variables)
        : value;
      return parseWith(listedSetSchema, given, "invalid_file", name);
    },
  }));
}

/** Puts the value of each variable in the place of its `{ env: NAME }`. It names every secret that it cannot give. */
function withSecrets(name: string, set: JsonObject, variables: Variables): JsonObject {
  const faults: string[] = [];
  const secretAt = (path: string, source: Json | undefined): string => {
    const variable = isObject(source) && Object.keys(source).length === 1 ? source.env : undefined;
    if (typeof variable !== "string" || !/^[A-Za-z_]\w*$/.test(variable)) {
      faults.push(`${path}: a list holds no secrets. Name a variable that has it, as { env: NAME }`);
      return "";
    }
    const value = Object.hasOwn(variables, variable) ? variables[variable] : undefined;
    // A CI system sets an empty variable for a secret that it does not have.
    if (!value) faults.push(`${path}: the variable ${variable} is ${value === undefined ? "not set" : "empty"}`);
    return value ?? "";
  };
  const resolve = (path: string, value: Json): Json => {
    if (Array.isArray(value)) return value.map((item, index) => resolve(`${path}.${index}`, item));
    if (!isObject(value)) return value;
    if (value.secret === true && "value" in value) return { ...value, value: secretAt(path, value.value) };
    return mapValues(value, (item, key) => resolve(`${path}.${key}`, item));
  };

  const resolved = mapValues(set, (value, part) => {
    if (part !== "secrets") return resolve(String(part), value);
    return isObject(value) ? mapValues(value, (source, key) => secretAt(`secrets.${key}`, source)) : value;
  });
  if (faults.length > 0) throw new StackyardError("invalid_file", `${name}: ${faults.join("; ")}`);
  return resolved;
}
