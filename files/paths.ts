// Keys such as `limits.seats`, which name a field inside a mapping.
import { StackyardError } from "../model/errors.js";
import { fieldsOf, isObject, ownValue, type Json, type JsonObject } from "../model/json.js";

/** The fields of a key. `subject` is what a refusal calls the key. */
export function fieldPath(subject: string, key: string): string[] {
  const path = fieldsOf(key);
  const listIndex = /\[\d+\]$/;
  if (path.some((field) => field === "" || listIndex.test(field))) {
    throw new StackyardError(
      "invalid_request",
      `${subject} ${key}: not a path of fields. A list is set whole, as [a, b].`,
    );
  }
  return path;
}

/** An object with no prototype, so that `__proto__` is a key like any other. */
export function emptyObject(): JsonObject {
  return Object.create(null) as JsonObject;
}

export function setAt(object: JsonObject, [field = "", ...rest]: string[], value: Json): void {
  if (rest.length === 0) {
    object[field] = value;
    return;
  }
  const existing = ownValue(object, field);
  const inner = isObject(existing) ? existing : emptyObject();
  object[field] = inner;
  setAt(inner, rest, value);
}
