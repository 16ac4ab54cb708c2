// The controls for single values.
import { use, type ReactNode } from "react";
import type { Json } from "stackyard/client";
import { FormContext } from "../form.js";
import { Field } from "../frame.js";
import { TextBox } from "../text-box.js";
import { blank, entryOf, scalarOf, type Entry } from "./entry.js";
import { describeValue } from "./names.js";
import type { Schema, ShapeOf } from "./schema.js";

export interface EditorProps {
  /** Its path in the request. */
  name: string;
  label: string;
  schema: Schema;
  entry: Entry;
  onChange: (entry: Entry) => void;
  required?: boolean;
  /** It is a row of a list or of a map, or a chosen option. It has no label on show, and is not folded away. */
  isRow?: boolean;
  /** It is a secret, or a part of one. */
  isSecret?: boolean;
  /** What applies while it is empty, in place of the schema's default. */
  placeholder?: string;
  /** Shown in an empty box, if there is neither a default nor an example. */
  emptyText?: string;
}

/** A description's `code` is shown as code. */
export function hintOf({ description }: Schema): ReactNode {
  return description?.split("`").map((part, index) => (index % 2 === 1 ? <code key={index}>{part}</code> : part));
}

export function defaultTextOf(schema: Schema): string | undefined {
  const text = schema.default === undefined ? "" : describeValue(schema.default);
  return text ? `${schema.isShared ? "Shared" : "Default"}: ${text}` : undefined;
}

/** `onChange`, which also drops the errors of the field and of all that is inside it. */
export function useEdit({ name, onChange }: EditorProps): (entry: Entry) => void {
  const { noteChange } = use(FormContext);
  return (entry) => {
    onChange(entry);
    noteChange(name);
  };
}

export function TextEditor(props: EditorProps & { shape: ShapeOf<"text"> }): ReactNode {
  const { name, label, schema, entry, required, isRow, isSecret, shape } = props;
  const edit = useEdit(props);
  const example = schema.examples?.[0];
  const placeholder =
    props.placeholder ??
    defaultTextOf(schema) ??
    (example === undefined ? props.emptyText : `Such as ${describeValue(example)}`);
  const value = entry.kind === "text" ? entry.text : "";
  function type(text: string): void {
    // Where both are allowed, "1.10" is text, since as a number it would lose a digit.
    const isNumber = shape.takesNumber && (!shape.takesText || String(Number(text)) === text);
    edit(text === "" ? blank : { kind: "text", text, isNumber });
  }
  return (
    <Field name={name} label={label} hint={hintOf(schema)} required={required} hidesLabel={isRow}>
      {(control) =>
        shape.takesText || isSecret ? (
          <TextBox {...control} value={value} placeholder={placeholder} isSecret={isSecret} onChange={type} />
        ) : (
          <input
            {...control}
            value={value}
            placeholder={placeholder}
            autoComplete="off"
            onChange={(event) => type(event.target.value)}
          />
        )
      }
    </Field>
  );
}

export function ChoiceEditor(props: EditorProps & { shape: ShapeOf<"choice"> }): ReactNode {
  const { name, label, schema, entry, required, isRow, shape } = props;
  const edit = useEdit(props);
  const chosen = scalarOf(entry);
  // A value that the schema no longer allows is still shown, and the server then refuses it.
  const choices = chosen === undefined || shape.choices.includes(chosen) ? shape.choices : [...shape.choices, chosen];
  const unset = props.placeholder ?? defaultTextOf(schema) ?? (required || isRow ? "Choose…" : "Not set");
  return (
    <Field name={name} label={label} hint={hintOf(schema)} required={required} hidesLabel={isRow}>
      {(control) => (
        <select
          {...control}
          value={chosen === undefined ? "" : JSON.stringify(chosen)}
          onChange={({ target: { value } }) => edit(value === "" ? blank : entryOf(JSON.parse(value) as Json))}
        >
          <option value="">{unset}</option>
          {choices.map((choice) => (
            <option key={JSON.stringify(choice)} value={JSON.stringify(choice)}>
              {describeValue(choice)}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}
