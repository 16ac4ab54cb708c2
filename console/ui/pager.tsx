import type { ReactNode } from "react";
import { useParams } from "../data/address.js";
import { Button } from "./button.js";

interface CountedPagerProps {
  /** How many rows come before this page. */
  offset: number;
  perPage: number;
  total: number;
  onMove: (offset: number) => void;
}

/** For a list whose length is known. */
export function CountedPager({ offset, perPage, total, onMove }: CountedPagerProps): ReactNode {
  const end = Math.min(total, offset + perPage);
  const [hasPrevious, hasNext] = [offset > 0, end < total];
  if (!hasPrevious && !hasNext) return null;
  const [first, last, all] = [offset + 1, end, total].map((number) => number.toLocaleString("en"));
  return (
    <div className="card-foot actions end">
      {offset < total && <span className="muted">{`${first} to ${last} of ${all}`}</span>}
      {hasPrevious && <Button onClick={() => onMove(Math.max(0, offset - perPage))}>Previous page</Button>}
      {hasNext && <Button onClick={() => onMove(end)}>Next page</Button>}
    </div>
  );
}

/** For a list that the API gives by cursor. It is kept in the address, so the browser's Back goes to the page before. */
export function Pager({ next }: { next: string | null }): ReactNode {
  const [{ cursor }, change] = useParams();
  if (!cursor && !next) return null;
  return (
    <div className="card-foot actions end">
      {cursor && <Button onClick={() => change({ cursor: undefined })}>First page</Button>}
      {next && <Button onClick={() => change({ cursor: next })}>Next page</Button>}
    </div>
  );
}
