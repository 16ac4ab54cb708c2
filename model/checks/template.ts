// Fills a stack's values into a check's URL or query. Each value is escaped for its position, so it stays text.
import { escapeRegExp } from "es-toolkit/string/escapeRegExp";
import { StackyardError } from "../errors.js";
import { ownValue, type Json, type JsonObject } from "../json.js";
import { MASK } from "../text/mask.js";

/** What a placeholder can name. */
export interface StackValues {
  project: string;
  stack: string;
  labels: Record<string, string>;
  outputs: JsonObject;
}

/** A placeholder starts with a letter, so the `${1}` of PromQL's `label_replace` is none. */
const placeholder = /\$\{([A-Za-z][^{}]*)\}/g;
const knownName = /^(project|stack|(labels|outputs)\.\S+)$/;

function placeholdersOf(template: string): string[] {
  return [...template.matchAll(placeholder)].map(([, name = ""]) => name);
}

/** What is wrong with the template for every stack, if anything. */
export function urlProblem(template: string): string | undefined {
  if (!/^(https?:\/\/|\$\{outputs\.[^{}]+\}($|[/?:]))/i.test(template)) {
    return "must start with http:// or https://, or with an output that holds a URL, as in ${outputs.url}/healthz";
  }
  return unknownPlaceholder(template);
}

export function queryProblem(template: string): string | undefined {
  const isRaw = [...template.matchAll(placeholder)].some(
    ({ index }) => placeInQuery(template.slice(0, index)) === "raw",
  );
  return isRaw ? "a placeholder cannot stand between backticks. Use double quotes" : unknownPlaceholder(template);
}

function unknownPlaceholder(template: string): string | undefined {
  const unknown = placeholdersOf(template).find((name) => !knownName.test(name));
  if (unknown === undefined) return undefined;
  return `\${${unknown}} is not known. Use \${project}, \${stack}, \${labels.NAME} or \${outputs.NAME}`;
}

/** Whether the template names a value that is masked, in whole or in part, or that lies inside a masked one. */
export function hasMaskedValue(template: string, shownValues: StackValues): boolean {
  return placeholdersOf(template).some((name) => {
    const value = valueAt(name, shownValues);
    return typeof value === "string" && value.includes(MASK);
  });
}

/** A URL or a query, as it is sent and as it is kept. */
export interface Filled {
  sent: string;
  shown: string;
}

/** `shownValues` are the same values with their secrets masked. Throws if a value is missing or does not fit. */
export function fillUrl(template: string, values: StackValues, shownValues: StackValues): Filled {
  return fill(template, values, shownValues, escapeForUrl);
}

export function fillQuery(template: string, values: StackValues, shownValues: StackValues): Filled {
  return fill(template, values, shownValues, escapeForQuery);
}

/** `before` and `after` are the template's text around the placeholder. */
type Escape = (value: string, place: { name: string; before: string; after: string }) => string;

function fill(template: string, values: StackValues, shownValues: StackValues, escape: Escape): Filled {
  const replaceAll = (masks: boolean): string =>
    template.replace(placeholder, (whole: string, name: string, index: number) => {
      const value = textOf(name, values);
      // Masking the finished text would miss a secret that escaping has changed.
      const shown = valueAt(name, shownValues);
      if (masks && typeof shown === "string" && shown.includes(MASK)) return shown;
      const before = template.slice(0, index).replace(placeholder, "x");
      return escape(value, { name, before, after: template.slice(index + whole.length) });
    });
  return { sent: replaceAll(false), shown: replaceAll(true) };
}

function valueAt(name: string, values: StackValues): Json | undefined {
  if (name === "project" || name === "stack") return values[name];
  // A label's name can have dots in it.
  const path = name.startsWith("labels.") ? ["labels", name.slice("labels.".length)] : name.split(".");
  let value: Json | undefined = { labels: values.labels, outputs: values.outputs };
  for (const key of path) {
    if (value === MASK) break;
    value = Array.isArray(value) ? value[Number(key)] : ownValue(value, key);
  }
  return value;
}

function isScalar(value: Json | undefined): value is string | number | boolean {
  return value !== undefined && typeof value !== "object";
}

function textOf(name: string, values: StackValues): string {
  const value = valueAt(name, values);
  if (value === undefined || value === null || value === "") throw unfit(name, "has no value for this stack");
  if (!isScalar(value)) throw unfit(name, "is a list or an object, and not text");
  return String(value);
}

function unfit(name: string, problem: string): StackyardError {
  return new StackyardError("check_inconclusive", `\${${name}} ${problem}.`);
}

const escapeForUrl: Escape = (value, { name, before, after }) => {
  if (before === "") {
    if (!/^https?:\/\/\S+$/i.test(value)) throw unfit(name, "is not a URL that starts with http:// or https://");
    if (after === "") return value;
    if (/[?#]/.test(value)) throw unfit(name, "has a query or a fragment, so nothing can follow it");
    return value.replace(/\/$/, "");
  }
  // Percent signs mean nothing in a host, so a value that could end the host is refused.
  if (/^(https?:\/\/|x:)[^/?#]*$/i.test(before)) {
    if (!/^([\w.-]+|\[[\da-f:]+\])(:\d+)?$/i.test(value)) throw unfit(name, "cannot be part of a host name");
    return value;
  }
  // A URL parser takes these for steps through the path, even when they are escaped.
  if (!before.includes("?") && /^\.\.?$/.test(value)) throw unfit(name, "cannot be part of a path");
  return encodeURIComponent(value.replace(/\p{Surrogate}/gu, "\uFFFD"));
};

const escapeForQuery: Escape = (value, { name, before }) => {
  const place = placeInQuery(before);
  if (place === "string" || place === "regex") {
    const text = place === "regex" ? escapeRegExp(value) : value;
    // PromQL reads an octal escape in both kinds of quotes, while \" and \' each work in only one.
    const octal = (character: string): string => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`;
    return text.replaceAll("\\", "\\\\").replace(/["'\n\r]/g, octal);
  }
  if (!/^\d+(\.\d+)?$/.test(value)) throw unfit(name, "is not a number, so it must stand between quotes");
  return value;
};

/** Matches PromQL's comments and strings. The last group of a string is empty if the text ends inside it. */
const commentOrString = /#.*|([=!]~\s*)?(?:(["'])(?:\\.|(?!\2)[^\\])*(\2?)|(`)[^`]*(`?))/g;

/** Where a query stands at the end of this text. */
function placeInQuery(before: string): "code" | "string" | "regex" | "raw" {
  const [, matcher, quote, closingQuote, backtick, closingBacktick] =
    [...before.matchAll(commentOrString)].at(-1) ?? [];
  if (backtick && !closingBacktick) return "raw";
  if (!quote || closingQuote) return "code";
  return matcher ? "regex" : "string";
}
