import { useEffect, useRef, type ReactNode } from "react";
import { Button } from "../../ui/button.js";
import { inSentence } from "./names.js";

interface RowsProps {
  label: string;
  /** What one row is called. The same as `label` if there is no word for it. */
  noun: string;
  /** A row that has several lines is shown in a box. */
  rows: { label: string; content: ReactNode; isBoxed: boolean }[];
  onAdd: () => void;
  onRemove: (index: number) => void;
}

/** Rows that can be added and removed. The focus goes to a new row, and to the button that adds one after a removal. */
export function Rows({ label, noun, rows, onAdd, onRemove }: RowsProps): ReactNode {
  const place = useRef<HTMLDivElement>(null);
  const toFocus = useRef<string>(undefined);
  useEffect(() => {
    if (toFocus.current) place.current?.querySelector<HTMLElement>(toFocus.current)?.focus();
    toFocus.current = undefined;
  });
  function addRow(): void {
    toFocus.current = ":scope > :nth-last-child(2) :is(input, textarea, select)";
    onAdd();
  }
  function removeRow(index: number): void {
    toFocus.current = ":scope > .actions button";
    onRemove(index);
  }
  return (
    <div ref={place} className="value-rows">
      {rows.map((row, index) => (
        <div key={index} className={row.isBoxed ? "value-row boxed card" : "value-row beside"}>
          {row.content}
          <Button look="quiet" label={`Remove ${inSentence(row.label)}`} onClick={() => removeRow(index)}>
            Remove
          </Button>
        </div>
      ))}
      <div className="actions">
        <Button look="quiet" label={noun === label ? `Add to ${inSentence(label)}` : undefined} onClick={addRow}>
          {noun === label ? "Add" : `Add ${inSentence(noun)}`}
        </Button>
      </div>
    </div>
  );
}
