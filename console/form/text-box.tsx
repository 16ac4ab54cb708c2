import { useState, type ClipboardEvent, type KeyboardEvent, type ReactNode } from "react";
import { useHasSession } from "../data/live.js";
import { Button } from "../ui/button.js";
import type { ControlProps } from "./frame.js";

const MOST_ROWS = 12;

interface TextBoxProps extends Partial<ControlProps> {
  value: string;
  onChange: (text: string) => void;
  placeholder?: string;
  isSecret?: boolean;
}

/**
 * Looks and acts like a one-line input, but keeps the line ends of a key or a script that is pasted into it. Shift and
 * Enter starts a second line.
 */
export function TextBox({ value, onChange, isSecret, ...props }: TextBoxProps): ReactNode {
  const [isShown, setShown] = useState(false);
  const hasSession = useHasSession();
  if (isShown && !hasSession) setShown(false);
  const lines = value.split("\n").length;

  function onKeyDown(event: KeyboardEvent<HTMLTextAreaElement>): void {
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing || lines > 1) return;
    event.preventDefault();
    event.currentTarget.form?.querySelector<HTMLElement>("[type=submit]")?.click();
  }
  // A line that is copied from a terminal or a file brings its line end, which nobody would see here.
  function onPaste(event: ClipboardEvent<HTMLTextAreaElement>): void {
    const line = /^([^\r\n]*)[\r\n]+$/.exec(event.clipboardData.getData("text"))?.[1];
    if (line === undefined || lines > 1) return;
    event.preventDefault();
    const box = event.currentTarget;
    box.setRangeText(line, box.selectionStart, box.selectionEnd, "end");
    onChange(box.value);
  }
  const box = (
    <textarea
      {...props}
      className={isSecret && !isShown ? "secret" : undefined}
      rows={Math.min(lines, MOST_ROWS)}
      data-secret={isSecret || undefined}
      autoComplete="off"
      autoCapitalize="off"
      spellCheck={false}
      value={value}
      onChange={(event) => onChange(event.target.value)}
      onKeyDown={onKeyDown}
      onPaste={onPaste}
    />
  );
  if (!isSecret) return box;
  return (
    <div className="beside">
      {box}
      {value !== "" && (
        <Button look="quiet" onClick={() => setShown(!isShown)}>
          {isShown ? "Hide" : "Show"}
        </Button>
      )}
    </div>
  );
}
