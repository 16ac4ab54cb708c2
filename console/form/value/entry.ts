// An entry is a value while it is being edited. Unlike JSON, it can hold a half-typed number, or a row with no name yet.
import type { Json } from "stackyard/client";
import { isFixed, isMapping, shapeOf, type Schema, type Shape } from "./schema.js";

export const MASK = "[secret]";

export interface Row {
  name: string;
  entry: Entry;
  /** Its name was typed, so it stays a row of its own even while that name is a field's. */
  isTyped?: boolean;
}

export interface SecretEntry {
  kind: "secret";
  /** The mask of the value that the service has. That value stays unless another is typed, or it is removed. */
  stored?: Json;
  typed?: Entry;
  isRemoved?: boolean;
  isConfigSecret?: boolean;
  /** What was typed has been lost to a reload. */
  isForgotten?: boolean;
}

export type Entry = (
  | { kind: "blank" }
  | { kind: "text"; text: string; isNumber: boolean }
  | { kind: "choice"; value: Json }
  | { kind: "list"; items: Entry[] }
  | { kind: "mapping"; rows: Row[] }
  | SecretEntry
) & {
  /** Which of a union's options was chosen. */
  option?: number;
};

export const blank: Entry = { kind: "blank" };

export function isConfigSecret(value: Json | undefined): boolean {
  return (
    isMapping(value) && value.secret === true && typeof value.value === "string" && Object.keys(value).length === 2
  );
}

export function entryOf(value: Json | undefined): Entry {
  if (value === undefined) return blank;
  if (value === MASK) return { kind: "secret", stored: value };
  if (isConfigSecret(value)) return { kind: "secret", stored: value, isConfigSecret: true };
  if (typeof value === "string" || typeof value === "number") {
    return { kind: "text", text: String(value), isNumber: typeof value === "number" };
  }
  if (Array.isArray(value)) return { kind: "list", items: value.map(entryOf) };
  if (!isMapping(value)) return { kind: "choice", value };
  return { kind: "mapping", rows: Object.entries(value).map(([name, inner]) => ({ name, entry: entryOf(inner) })) };
}

/** What a new row or a newly chosen option starts with. */
export function newEntryFor(schema: Schema): Entry {
  const shape = shapeOf(schema);
  if (schema.secret) return blank;
  if (shape.kind === "list") return { kind: "list", items: [] };
  if (shape.kind === "mapping") return { kind: "mapping", rows: [] };
  if (shape.kind === "options") return shape.options[0] ? { ...newEntryFor(shape.options[0]), option: 0 } : blank;
  return shape.kind === "choice" && shape.choices.length === 1 ? entryOf(shape.choices[0]) : blank;
}

/** Text that is no number is sent as it is, so that the server refuses it. */
export function scalarOf(entry: Entry): Json | undefined {
  if (entry.kind === "choice") return entry.value;
  if (entry.kind !== "text") return undefined;
  const isNumber = entry.isNumber && entry.text.trim() !== "" && Number.isFinite(Number(entry.text));
  return isNumber ? Number(entry.text) : entry.text;
}

export function rowsOf(entry: Entry): Row[] {
  return entry.kind === "mapping" ? entry.rows : [];
}

export function fieldOf(entry: Entry, name: string): Entry {
  return rowsOf(entry).find((row) => row.name === name && !row.isTyped)?.entry ?? blank;
}

/** Whether the shape's control can show the entry. It may not, after a version has changed an input's type. */
export function canShow(shape: Shape, entry: Entry): boolean {
  if (entry.kind === "blank" || entry.kind === "secret" || scalarOf(entry) === null) return true;
  if (shape.kind === "options") return optionFor(shape.options, entry) >= 0;
  return shape.kind === entry.kind || (shape.kind === "choice" && entry.kind === "text");
}

/** The index of the option that was chosen, or else of the one that suits the entry best. -1 if there is none. */
export function optionFor(options: Schema[], entry: Entry): number {
  if (entry.option !== undefined && entry.option < options.length) return entry.option;
  const scores = options.map((option) => scoreOf(option, entry));
  const best = Math.max(...scores);
  return best > 0 ? scores.indexOf(best) : -1;
}

function scoreOf(option: Schema, entry: Entry): number {
  const shape = shapeOf(option);
  if (entry.kind === "secret") return option.secret ? 2 : Number(shape.kind === "text");
  if (shape.kind === "choice") return shape.choices.some((choice) => choice === scalarOf(entry)) ? 2 : 0;
  if (shape.kind === "text")
    return Number(entry.kind === "text" && (entry.isNumber ? shape.takesNumber : shape.takesText));
  if (shape.kind !== "mapping" || entry.kind !== "mapping") return Number(shape.kind === entry.kind);
  const contradicts = ({ name, entry: inner }: Row): boolean =>
    isFixed(shape, name) && shape.fields.get(name)?.const !== scalarOf(inner);
  return entry.rows.some(contradicts) ? 0 : 1 + entry.rows.filter(({ name }) => shape.fields.has(name)).length;
}

export function holdsTypedSecret(entry: Entry): boolean {
  if (entry.kind === "secret") return entry.typed !== undefined;
  return (entry.kind === "list" ? entry.items : rowsOf(entry).map((row) => row.entry)).some(holdsTypedSecret);
}

/** For a draft, which is stored. */
export function withoutSecrets(entry: Entry): Entry {
  if (entry.kind === "list") return { ...entry, items: entry.items.map(withoutSecrets) };
  if (entry.kind === "mapping") {
    return { ...entry, rows: entry.rows.map((row) => ({ ...row, entry: withoutSecrets(row.entry) })) };
  }
  return entry.kind === "secret" && entry.typed ? { ...entry, typed: undefined, isForgotten: true } : entry;
}

/** Carries the edits that led from `base` to `edited` over to `latest`. What was not touched follows `latest`. */
export function rebase(base: Entry, edited: Entry, latest: Entry): Entry {
  if (JSON.stringify(edited) === JSON.stringify(base)) return latest;
  if (edited.kind === "secret" && edited.isForgotten && latest.kind !== "blank") return latest;
  if (edited.kind !== "mapping") return edited;

  const byName = (entry: Entry): Map<string, Entry> => new Map(rowsOf(entry).map((row) => [row.name, row.entry]));
  const [before, own, now] = [byName(base), byName(edited), byName(latest)];
  const kept = edited.rows.flatMap((row) => {
    if (row.isTyped) return row;
    const entry = rebase(before.get(row.name) ?? blank, row.entry, now.get(row.name) ?? blank);
    return entry === blank && row.entry.kind !== "blank" ? [] : { ...row, entry };
  });
  const added = rowsOf(latest).filter(({ name }) => !before.has(name) && !own.has(name));
  return { ...edited, rows: [...kept, ...added] };
}
