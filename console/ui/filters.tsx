// Filter controls. Each keeps its value in one parameter of the address.
import { useEffect, useRef, type ReactNode } from "react";
import { useParams } from "../data/address.js";
import { words } from "./text.js";

const TYPING_PAUSE_MS = 200;

/** With `onEnter`, it applies only on Enter or on losing the focus, since the API refuses a half-typed selector. */
export function TextFilter({ param, label, onEnter }: { param: string; label: string; onEnter?: boolean }): ReactNode {
  const [params, change] = useParams();
  const input = useRef<HTMLInputElement>(null);
  const timer = useRef<number>(undefined);
  const value = params[param] ?? "";
  useEffect(() => {
    if (input.current && input.current !== document.activeElement) input.current.value = value;
  }, [value]);
  useEffect(() => () => clearTimeout(timer.current), []);

  function apply(): void {
    clearTimeout(timer.current);
    const typed = input.current?.value.trim() ?? "";
    if (typed !== value) change({ [param]: typed });
  }
  function onTyping(): void {
    clearTimeout(timer.current);
    if (!onEnter || input.current?.value === "") timer.current = window.setTimeout(apply, TYPING_PAUSE_MS);
  }
  return (
    <input
      ref={input}
      type="search"
      aria-label={label}
      placeholder={label}
      defaultValue={value}
      maxLength={1000}
      onChange={onTyping}
      onBlur={apply}
      onKeyDown={(event) => event.key === "Enter" && apply()}
    />
  );
}

interface ChoiceFilterProps {
  param: string;
  label: string;
  choices: Record<string, string>;
}

export function ChoiceFilter({ param, label, choices }: ChoiceFilterProps): ReactNode {
  const [params, change] = useParams();
  const value = params[param] ?? "";
  // A link may name a value that is not among those offered.
  const offered = { "": label, ...(value && { [value]: value }), ...choices };
  return (
    <select aria-label={label} value={value} onChange={(event) => change({ [param]: event.target.value })}>
      {Object.entries(offered).map(([choice, name]) => (
        <option key={choice} value={choice}>
          {name}
        </option>
      ))}
    </select>
  );
}

export function choicesOf(
  values: readonly string[],
  describe: (value: string) => string = words,
): Record<string, string> {
  return Object.fromEntries(values.map((value) => [value, describe(value)]));
}
