// Edits a value of any schema. Lists, mappings, unions and secrets hold editors of their own.
import type { ReactNode } from "react";
import { Button } from "../../ui/button.js";
import { FieldGroup } from "../frame.js";
import { Collection } from "./collection.js";
import { ChoiceEditor, defaultTextOf, hintOf, TextEditor, useEdit, type EditorProps } from "./controls.js";
import {
  blank,
  canShow,
  fieldOf,
  newEntryFor,
  optionFor,
  rowsOf,
  type Entry,
  type Row,
  type SecretEntry,
} from "./entry.js";
import { inSentence, labelOf, optionNameOf, singularOf } from "./names.js";
import { Rows } from "./rows.js";
import { anyValue, isFixed, isRequired, shapeOf, withoutNull, type Schema, type ShapeOf } from "./schema.js";

export function Editor(given: EditorProps): ReactNode {
  const props = { ...given, schema: withoutNull(given.schema) };
  const { schema, entry, isSecret } = props;
  const shape = shapeOf(schema);
  if (!isSecret && (schema.secret || (entry.kind === "secret" && shape.kind !== "options")))
    return <SecretEditor {...props} />;
  if (!canShow(shape, entry)) {
    return (
      <Editor
        {...props}
        schema={{ ...anyValue, description: schema.description }}
        entry={{ ...entry, option: undefined }}
      />
    );
  }
  switch (shape.kind) {
    case "text":
      return <TextEditor {...props} shape={shape} />;
    case "choice":
      return <ChoiceEditor {...props} shape={shape} />;
    case "options":
      return <OptionsEditor {...props} shape={shape} />;
    case "list":
      return <Collection {...props} shape={shape} items={<Items {...props} shape={shape} />} />;
    case "mapping":
      return <Collection {...props} shape={shape} items={<Members {...props} shape={shape} />} />;
  }
}

function SecretEditor(props: EditorProps): ReactNode {
  const { label, schema, entry, isRow, onChange } = props;
  const edit = useEdit(props);
  const secret: SecretEntry = entry.kind === "secret" ? entry : { kind: "secret", typed: entry };
  const { stored, typed = blank, isRemoved } = secret;
  const isConfigSecret = secret.isConfigSecret ?? schema.isConfigSecret;
  const isStored = stored !== undefined;
  const state = isRemoved ? "It will be removed" : "Unchanged";
  return (
    <div className="beside" data-secret>
      <Editor
        {...props}
        isSecret
        entry={typed}
        required={props.required && !isStored}
        placeholder={isStored ? state : undefined}
        onChange={(next) =>
          onChange({ kind: "secret", stored, isConfigSecret, typed: next.kind === "blank" ? undefined : next })
        }
      />
      {isStored && !isRow && typed.kind === "blank" && (
        <div className="below-label">
          <Button
            look="quiet"
            label={`${isRemoved ? "Keep" : "Remove"} ${inSentence(label)}`}
            onClick={() => edit({ ...secret, isRemoved: !isRemoved, isForgotten: undefined })}
          >
            {isRemoved ? "Keep" : "Remove"}
          </Button>
        </div>
      )}
    </div>
  );
}

function OptionsEditor(props: EditorProps & { shape: ShapeOf<"options"> }): ReactNode {
  const { name, label, schema, entry, required, isRow, isSecret, onChange, shape } = props;
  const edit = useEdit(props);
  const found = optionFor(shape.options, entry);
  const index = found < 0 && isRow ? 0 : found;
  const option = shape.options[index];
  function choose(chosen: number): void {
    const next = shape.options[chosen];
    edit(next ? { ...newEntryFor(next), option: chosen } : blank);
  }
  const isSingle = option !== undefined && ["text", "choice"].includes(shapeOf(option).kind);
  const controls = (
    <div className={isSingle ? "option single" : "option"}>
      <select
        name={`kind of ${name}`}
        aria-label={`Kind of ${inSentence(label)}`}
        value={index}
        onChange={(event) => choose(Number(event.target.value))}
      >
        {!isRow && <option value={-1}>{defaultTextOf(schema) ?? (required ? "Choose…" : "Not set")}</option>}
        {shape.options.map((offered, at) => (
          <option key={at} value={at}>
            {optionNameOf(offered)}
          </option>
        ))}
      </select>
      {option && option.type !== "null" && (
        <Editor
          name={name}
          label={label}
          schema={option}
          emptyText={props.emptyText}
          entry={entry}
          isRow
          isSecret={isSecret}
          onChange={(next) => onChange({ ...next, option: index })}
        />
      )}
    </div>
  );
  if (isRow) return controls;
  // Once an option is chosen, its own editor shows the errors.
  return (
    <FieldGroup
      name={option && option.type !== "null" ? "" : name}
      label={label}
      hint={hintOf(schema)}
      required={required}
      className={option && !isSingle ? "members nested" : "members"}
    >
      {controls}
    </FieldGroup>
  );
}

/** A list or a map whose last row is removed counts as left out, unless its default would then come back. */
function orBlank({ schema, isRow }: EditorProps, rows: unknown[], entry: Entry): Entry {
  return rows.length === 0 && !isRow && defaultTextOf(schema) === undefined ? blank : entry;
}

function Items(props: EditorProps & { shape: ShapeOf<"list"> }): ReactNode {
  const { name, label, entry, isSecret, onChange, shape } = props;
  const edit = useEdit(props);
  const items = entry.kind === "list" ? entry.items : [];
  const noun = shape.itemAt(0).title ?? singularOf(label);
  const rows = items.map((item, index) => {
    const schema = shape.itemAt(index);
    const itemLabel = `${noun} ${index + 1}`;
    const isBoxed = !isSingleValue(schema, item);
    const content = (
      <div>
        {isBoxed && <strong>{itemLabel}</strong>}
        <Editor
          name={`${name}.${index}`}
          label={itemLabel}
          schema={schema}
          entry={item}
          isRow
          isSecret={isSecret}
          onChange={(next) => onChange({ kind: "list", items: items.with(index, next) })}
        />
      </div>
    );
    return { label: itemLabel, content, isBoxed };
  });
  const setItems = (next: Entry[]): void => edit(orBlank(props, next, { kind: "list", items: next }));
  return (
    <Rows
      label={label}
      noun={noun}
      rows={rows}
      onAdd={() => setItems([...items, newEntryFor(shape.itemAt(items.length))])}
      onRemove={(index) => setItems(items.toSpliced(index, 1))}
    />
  );
}

/** Whether its controls fit on one line. */
function isSingleValue(schema: Schema, entry: Entry): boolean {
  const shape = shapeOf(schema);
  if (shape.kind === "options") return entry.kind !== "list" && entry.kind !== "mapping";
  return shape.kind === "text" || shape.kind === "choice";
}

/** A mapping's named fields, and then its rows of names and values. */
function Members(props: EditorProps & { shape: ShapeOf<"mapping"> }): ReactNode {
  const { name, entry, isSecret, onChange, shape } = props;
  const rows = rowsOf(entry);
  function setField(field: string, next: Entry): void {
    const others = rows.filter((row) => row.name !== field || row.isTyped);
    onChange({ kind: "mapping", rows: next === blank ? others : [...others, { name: field, entry: next }] });
  }
  const dropped = shape.others ? [] : rows.filter((row) => !shape.fields.has(row.name));
  return (
    <>
      {[...shape.fields].map(
        ([field, schema]) =>
          !isFixed(shape, field) && (
            <Editor
              key={field}
              name={`${name}.${field}`}
              label={labelOf(field, schema)}
              schema={schema}
              entry={fieldOf(entry, field)}
              required={isRequired(shape, field)}
              isSecret={isSecret}
              onChange={(next) => setField(field, next)}
            />
          ),
      )}
      {dropped.map((row) => (
        <p key={row.name} className="note waiting">
          This version does not take “{labelOf(row.name)}”, so deploying removes it.
        </p>
      ))}
      {shape.others && <NamedRows {...props} others={shape.others} />}
    </>
  );
}

function NamedRows(props: EditorProps & { shape: ShapeOf<"mapping">; others: Schema }): ReactNode {
  const { name, label, entry, isSecret, onChange, shape, others } = props;
  const edit = useEdit(props);
  const all = rowsOf(entry);
  const own = all.filter((row) => row.isTyped || !shape.fields.has(row.name));
  const withRow = (row: Row, changes: Partial<Row>): Entry => ({
    kind: "mapping",
    rows: all.with(all.indexOf(row), { ...row, ...changes }),
  });
  const noun = singularOf(label);
  const rows = own.map((row, index) => {
    const rowLabel = `${inSentence(noun)} ${index + 1}`;
    const content = (
      <div className="pair">
        <input
          aria-label={`Name of ${rowLabel}`}
          placeholder="Name"
          autoComplete="off"
          autoCapitalize="off"
          spellCheck={false}
          value={row.name}
          // The form does not have a stored secret, so it cannot move it to another name.
          readOnly={row.entry.kind === "secret" && row.entry.stored !== undefined}
          onChange={(event) => edit(withRow(row, { name: event.target.value, isTyped: true }))}
        />
        <Editor
          name={`${name}.${row.name}`}
          label={`Value of ${rowLabel}`}
          schema={others}
          emptyText="Value"
          entry={row.entry}
          isRow
          isSecret={isSecret}
          onChange={(next) => onChange(withRow(row, { entry: next }))}
        />
      </div>
    );
    return { label: row.name || rowLabel, content, isBoxed: !isSingleValue(others, row.entry) };
  });
  function setRows(next: Row[]): void {
    const mapping: Entry = { kind: "mapping", rows: next };
    edit(shape.fields.size > 0 ? mapping : orBlank(props, next, mapping));
  }
  return (
    <Rows
      label={label}
      noun={noun}
      rows={rows}
      onAdd={() => setRows([...all, { name: "", entry: newEntryFor(others), isTyped: true }])}
      onRemove={(index) => setRows(all.filter((row) => row !== own[index]))}
    />
  );
}
