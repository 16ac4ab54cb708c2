// The words for a schema's fields, options and values.
import type { Json } from "stackyard/client";
import { isFixed, isMapping, shapeOf, type Schema } from "./schema.js";

const abbreviations =
  "AMI API ARN AWS CCM CIDR CPU CSI DB DNS GB GCP HTTP HTTPS ID IP JSON MTU SHA256 SQL SSH TLS TTL URL VM VPC YAML";
const singulars = abbreviations.split(" ");
const plurals = singulars.filter((word) => !word.endsWith("S")).map((word) => `${word}s`);
/** The plurals come first, so that "HTTPS" takes the place of "HTTPs". */
const spellings = new Map([...plurals, ...singulars].map((word) => [word.toLowerCase(), word]));

/** "subnetId" is "Subnet ID". A name such as API_KEY is known by its spelling, and stays. */
export function labelOf(name: string, schema: Schema = {}): string {
  if (schema.title) return schema.title;
  if (!/[a-z]/.test(name)) return name;
  const parts = name.split(/[_-]|(?<=[a-z\d])(?=[A-Z])/).filter(Boolean);
  const text = parts.map((part) => spellings.get(part.toLowerCase()) ?? part.toLowerCase()).join(" ");
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** The label as it is written inside a sentence. */
export function inSentence(label: string): string {
  return /^[A-Z][a-z]/.test(label) ? label.charAt(0).toLowerCase() + label.slice(1) : label;
}

/** One of "Node pools" is a "Node pool". */
export function singularOf(label: string): string {
  return label.replace(/ies$/, "y").replace(/(?<![isu])s$/, "");
}

export function describeValue(value: Json): string {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (Array.isArray(value)) return value.map(describeValue).join(", ");
  if (!isMapping(value)) return String(value);
  const describeInner = (inner: Json): string =>
    typeof inner === "object" ? `(${describeValue(inner)})` : describeValue(inner);
  return Object.entries(value)
    .map(([name, inner]) => `${name} ${describeInner(inner)}`)
    .join(", ");
}

/** A mapping goes by the field that tells it from the other options. */
export function optionNameOf(option: Schema): string {
  if (option.title) return option.title;
  const shape = shapeOf(option);
  if (shape.kind === "list") return "List";
  if (shape.kind === "text") return shape.takesText ? "Text" : "Number";
  if (shape.kind === "choice")
    return option.type === "boolean" ? "Yes or no" : shape.choices.map(describeValue).join(" or ");
  if (shape.kind !== "mapping" || shape.fields.size === 0) return "Names and values";
  const names = [...shape.fields.keys()];
  const fixed = names.find((name) => isFixed(shape, name));
  if (fixed !== undefined) return labelOf(describeValue(shape.fields.get(fixed)?.const ?? null));
  const telling = shape.required.length > 0 ? shape.required : names;
  return labelOf(telling.slice(0, 3).join("_and_"));
}
