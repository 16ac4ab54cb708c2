// The filters of the list of deployments, by who asked, by error and by time.
import { useEffect, useRef, type ReactNode } from "react";
import { useParams } from "../../data/address.js";
import { ChoiceFilter, TextFilter } from "../../ui/filters.js";

export function SearchFilters(): ReactNode {
  const [{ cause }] = useParams();
  return (
    <div className="toolbar">
      <TextFilter param="actor" label="Requested by" onEnter />
      <TextFilter param="error" label="Error text" />
      <TimeFilter param="since" label="From" />
      <TimeFilter param="until" label="Until" />
      {/* Nobody types a cause. It comes with a link, and this shows it and takes it off. */}
      {cause && <ChoiceFilter param="cause" label="Any cause" choices={{ [cause]: `Cause ${cause}` }} />}
    </div>
  );
}

/** The field has the reader's local time, and the address has UTC, so that a link means the same to everybody. */
function TimeFilter({ param, label }: { param: string; label: string }): ReactNode {
  const [params, change] = useParams();
  const input = useRef<HTMLInputElement>(null);
  const value = toLocal(params[param]);
  useEffect(() => {
    // A half-typed time reads as empty, and writing that back would wipe it.
    if (input.current && input.current !== document.activeElement) input.current.value = value;
  }, [value]);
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
