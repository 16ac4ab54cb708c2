// Filter controls. Each keeps its value in one parameter of the address.
import { useEffect, useRef, type ReactNode, type RefObject } from "react";
import { useParams } from "../data/address.js";
import { words } from "./text.js";

const TYPING_PAUSE_MS = 200;

/** The ref of an input that follows `value`, except while it has the focus, where that would wipe what is half typed. */
function useInputShowing(value: string): RefObject<HTMLInputElement | null> {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    if (input.current && input.current !== document.activeElement) input.current.value = value;
  }, [value]);
  return input;
}

/** With `onEnter`, it applies only on Enter or on losing the focus, since the API refuses a half-typed selector. */
export function TextFilter({ param, label, onEnter }: { param: string; label: string; onEnter?: boolean }): ReactNode {
  const [params, change] = useParams();
  const value = params[param] ?? "";
  const input = useInputShowing(value);
  const timer = useRef<number>(undefined);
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

/** The field has the reader's local time, and the address has UTC, so that a link means the same to everybody. */
export function TimeFilter({ param, label }: { param: string; label: string }): ReactNode {
  const [params, change] = useParams();
  const value = toLocal(params[param]);
  const input = useInputShowing(value);
  return (
    <label className="time-filter">
      {label}
      <input
        ref={input}
        type="datetime-local"
        max="9999-12-30T23:59"
        defaultValue={value}
        onChange={({ target }) => change({ [param]: toUtc(target.value) })}
      />
    </label>
  );
}

function toUtc(local: string): string | undefined {
  const time = new Date(local);
  // A year is typed digit by digit.
  return time.getFullYear() >= 1000 ? time.toISOString() : undefined;
}

function toLocal(utc: string = ""): string {
  const time = new Date(utc);
  if (Number.isNaN(time.getTime())) return "";
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, "0000-00-00T00:00".length);
}
