import type { ReactNode } from "react";
import { Button } from "../../ui/button.js";
import { FieldGroup } from "../frame.js";
import { defaultTextOf, hintOf, useEdit, type EditorProps } from "./controls.js";
import { blank, entryOf, type Entry } from "./entry.js";
import { inSentence } from "./names.js";
import type { ShapeOf } from "./schema.js";

interface CollectionProps extends EditorProps {
  shape: ShapeOf<"list" | "mapping">;
  items: ReactNode;
}

/** The frame of a list or a mapping. One that means something else when it is left out is added and removed as a whole. */
export function Collection(props: CollectionProps): ReactNode {
  const { name, label, schema, entry, required, isRow, placeholder, shape, items } = props;
  const hasFields = shape.kind === "mapping" && shape.fields.size > 0;
  const isOptional = !required && !isRow && (hasFields || (placeholder ?? defaultTextOf(schema)) !== undefined);
  const isOpen = entry.kind === shape.kind || !isOptional;
  // Only a stored secret has a placeholder. The form cannot take out of it what it cannot see.
  const isMerged = isOpen && placeholder !== undefined && shape.kind === "mapping";
  return (
    <FieldGroup
      name={name}
      label={label}
      hint={isMerged ? "What you leave empty keeps its stored value." : hintOf(schema)}
      required={required}
      hidesLabel={isRow}
      className={hasFields && isOpen && !isRow ? "members nested" : "members"}
    >
      {isOpen && items}
      {isOptional && <Switch {...props} isOpen={isOpen} />}
    </FieldGroup>
  );
}

function Switch(props: CollectionProps & { isOpen: boolean }): ReactNode {
  const { label, schema, isSecret, placeholder, shape, isOpen } = props;
  const edit = useEdit(props);
  const name = inSentence(label);
  const hasFallback = schema.default !== undefined || placeholder !== undefined;
  const [open, close] = hasFallback ? [`Change ${name}`, `Reset ${name}`] : [`Add ${name}`, `Remove ${name}`];
  // A stack's own mapping is laid over a shared one, so it needs no copy of that.
  const startsEmpty = isSecret || !schema.default || (schema.isShared && shape.kind === "mapping");
  const empty: Entry = shape.kind === "list" ? { kind: "list", items: [] } : { kind: "mapping", rows: [] };
  const start = startsEmpty ? empty : entryOf(schema.default);
  const fallback = !isOpen && (placeholder ?? defaultTextOf(schema));
  return (
    <div className="actions">
      {fallback && <span className="hint">{fallback}</span>}
      <Button look="quiet" onClick={() => edit(isOpen ? blank : start)}>
        {isOpen ? close : open}
      </Button>
    </div>
  );
}
