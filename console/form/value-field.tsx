// Fields for lists and mappings. The form's data has each one's value under its name, for `valueOf`.
import type { ReactNode } from "react";
import type { FieldIssue, Json, JsonObject } from "stackyard/client";
import { useDraftState } from "./draft.js";
import { issuesError } from "./problems.js";
import { Editor } from "./value/editor.js";
import { entryOf, holdsTypedSecret, rebase, withoutSecrets, type Entry } from "./value/entry.js";
import { maskIssues, patchBetween, readEntry } from "./value/read.js";
import { anyMapping, mapFields, type Schema } from "./value/schema.js";

interface ValueFieldProps<Value = JsonObject> {
  /** Its path in the request. */
  name: string;
  label: string;
  hint?: string;
  /** For a field whose card already has its name. */
  hidesLabel?: boolean;
  /** If it changes, the parts that have not been edited follow it. */
  defaultValue?: Value;
}

interface Edited {
  base: Entry;
  entry: Entry;
}

interface Read {
  value?: Json;
  issues: FieldIssue[];
  hasSecret: boolean;
}

/** `schema` is that of a mapping or a list. By default any names and values can be entered. */
export function ValueField(props: ValueFieldProps<JsonObject | Json[]> & { schema?: Schema }): ReactNode {
  const { name, label, hint, hidesLabel, defaultValue, schema = anyMapping } = props;
  const [edited, setEdited] = useDraftState<Edited | undefined>(
    `field ${name}`,
    undefined,
    (state) => state && { base: state.base, entry: withoutSecrets(state.entry) },
  );
  const base = entryOf(defaultValue ?? (schema.type === "array" ? [] : {}));
  const entry = edited ? rebase(edited.base, edited.entry, base) : base;
  const read: Read = { issues: [], hasSecret: holdsTypedSecret(entry) };
  read.value = readEntry(schema, entry, name, read.issues);
  return (
    <div className="value">
      <input type="hidden" name={name} value={JSON.stringify(read)} />
      {!hidesLabel && (
        <div className="field-head" aria-hidden>
          {label}
        </div>
      )}
      <Editor
        name={name}
        label={label}
        schema={{ ...schema, description: hint }}
        entry={entry}
        isRow
        onChange={(next) => setEdited({ base, entry: next })}
      />
    </div>
  );
}

/** Throws if a row is only half filled in. */
export function valueOf<Value = JsonObject>(data: FormData, name: string): Value {
  const { value, issues } = JSON.parse(data.get(name) as string) as Read;
  if (issues.length > 0) throw issuesError(issues);
  return value as Value;
}

export function hasTypedSecret(data: FormData, name: string): boolean {
  return (JSON.parse(data.get(name) as string) as Read).hasSecret;
}

/** The merge patch from `before` to the field's value. Undefined if nothing has changed. */
export function patchOf<Patch = JsonObject>(data: FormData, name: string, before: JsonObject = {}): Patch | undefined {
  const patch = patchBetween(before, valueOf(data, name));
  const masks = maskIssues(patch, name);
  if (masks.length > 0) throw issuesError(masks);
  return Object.keys(patch).length > 0 ? (patch as Patch) : undefined;
}

interface ListFieldProps extends ValueFieldProps<string[]> {
  /** What one of them is called, if that is not the label without its "s". */
  itemLabel?: string;
  example?: string;
}

export function ListField({ itemLabel, example, ...field }: ListFieldProps): ReactNode {
  const items = { type: "string", title: itemLabel, examples: example ? [example] : [] };
  return <ValueField {...field} schema={{ type: "array", items }} />;
}

export function LabelsField(field: ValueFieldProps): ReactNode {
  return <ValueField {...field} schema={{ type: "object", additionalProperties: { type: "string" } }} />;
}

/**
 * `defaultValue` has the masks of the stored secrets, and `schema` is the program's for its secrets. A stored secret
 * that the schema does not name stays until it is removed by hand, since nothing could bring it back.
 */
export function SecretsField({ schema, ...field }: ValueFieldProps & { schema?: Schema }): ReactNode {
  const secret: Schema = { type: "string", secret: true };
  const { properties } = mapFields(schema ?? {}, ({ title, description }) => ({ ...secret, title, description }));
  return (
    <ValueField
      {...field}
      schema={{ type: "object", properties, required: schema?.required, additionalProperties: secret }}
    />
  );
}
