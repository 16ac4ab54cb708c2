import { useEffect, useEffectEvent, useState, type FormEvent, type ReactNode } from "react";
import { useLogMatches } from "../data/log.js";

interface LogSearchProps {
  id: string;
  isLive: boolean;
  /** The text that was last searched for. */
  wanted: string;
  onSearch: (text: string) => void;
  onFound: (line: number) => void;
}

/** Enter goes to the next match. */
export function LogSearch({ id, isLive, wanted, onSearch, onFound }: LogSearchProps): ReactNode {
  const [text, setText] = useState("");
  const [position, setPosition] = useState(0);
  const { data: lines, error, hasNextPage, fetchNextPage, refetch } = useLogMatches(id, wanted, isLive);

  const line = lines?.[position];
  const show = useEffectEvent(onFound);
  useEffect(() => {
    if (line !== undefined) show(line);
  }, [line]);

  async function move(step: number): Promise<void> {
    if (text !== wanted) {
      setPosition(0);
      return onSearch(text);
    }
    if (error) return void refetch();
    const next = position + step;
    const known = next === lines?.length && hasNextPage ? (await fetchNextPage()).data : lines;
    if (known?.length) setPosition((next + known.length) % known.length);
  }
  function submit(event: FormEvent): void {
    event.preventDefault();
    void move(1);
  }
  function describe(): string {
    if (!wanted || text !== wanted) return "";
    if (error) return `The search failed. ${error.message}`;
    if (!lines) return "Searching…";
    if (lines.length === 0) return isLive ? "No line has that yet." : "No line has that.";
    const place = `${position + 1} of ${lines.length.toLocaleString("en")}`;
    if (hasNextPage) return `${place} or more`;
    return isLive ? `${place} so far` : place;
  }

  return (
    <form className="toolbar" onSubmit={submit}>
      <input
        type="search"
        aria-label="Search the log"
        placeholder="Search the whole log"
        maxLength={200}
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
      <button type="button" className="button" onClick={() => void move(-1)}>
        Previous
      </button>
      <button className="button">Next</button>
      <span className="muted" role="status">
        {describe()}
      </span>
    </form>
  );
}
