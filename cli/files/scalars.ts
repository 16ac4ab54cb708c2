import type { Json } from "../../model/json.js";

const decimal = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;
const prefixed = /^0(x[\da-fA-F]+|o[0-7]+)$/;

/** A value that cannot be read without a guess. The caller adds the place. */
export class UnclearValue extends Error {}

/**
 * What a scalar's text means in a field that allows `types` (any, when undefined).
 * Where text is allowed, it becomes a number only if that number prints as the same text, so 1.10 and 007 survive.
 */
export function scalarOf(text: string, types: Set<string> | undefined): Json {
  const allows = (type: string): boolean => types?.has(type) ?? true;
  if (allows("string")) {
    if (allows("boolean") && /^(true|True|TRUE|false|False|FALSE)$/.test(text)) return /^t/i.test(text);
    return allows("number") && isExact(text) && String(Number(text)) === text ? Number(text) : text;
  }
  if (allows("boolean") && /^(true|yes|on)$/i.test(text)) return true;
  if (allows("boolean") && /^(false|no|off)$/i.test(text)) return false;
  return allows("number") && (decimal.test(text) || prefixed.test(text)) ? numberOf(text) : text;
}

/** Whether the text is a number that a double holds without changing its whole part. */
export function isExact(text: string): boolean {
  return (decimal.test(text) || prefixed.test(text)) && Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER;
}

function numberOf(text: string): number {
  const value = Number(text);
  const roundsOnPurpose = /e/i.test(text) && decimal.test(text) && Number.isFinite(value);
  if (!isExact(text) && !roundsOnPurpose) {
    throw new UnclearValue(`the number is too large to be held exactly (the limit is ${Number.MAX_SAFE_INTEGER})`);
  }
  // YAML 1.1 reads 0644 as octal, and YAML 1.2 as decimal.
  if (/^[-+]?0[0-7]+$/.test(text) && Math.abs(value) > 7) {
    throw new UnclearValue(
      "a number with a leading zero may be decimal or octal; drop the zero, or write 0o for octal",
    );
  }
  return value;
}
