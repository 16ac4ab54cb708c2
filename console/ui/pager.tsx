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
  const [first, last, all] = [offset + 1, end, total].map((number) => number.toLocaleString("en"));
  return (
    <PageButtons
      place={offset < total ? `${first} to ${last} of ${all}` : undefined}
      back={offset > 0 ? { name: "Previous page", go: () => onMove(Math.max(0, offset - perPage)) } : undefined}
      onNext={end < total ? () => onMove(end) : undefined}
    />
  );
}

/** For a list that the API gives by cursor. It is kept in the address, so the browser's Back goes to the page before. */
export function Pager({ next }: { next: string | null }): ReactNode {
  const [{ cursor }, change] = useParams();
  return (
    <PageButtons
      back={cursor ? { name: "First page", go: () => change({ cursor: undefined }) } : undefined}
      onNext={next ? () => change({ cursor: next }) : undefined}
    />
  );
}

interface PageButtonsProps {
  place?: string;
  back?: { name: string; go: () => void };
  onNext?: () => void;
}

function PageButtons({ place, back, onNext }: PageButtonsProps): ReactNode {
  if (!back && !onNext) return null;
  return (
    <div className="card-foot actions end">
      {place && <span className="muted">{place}</span>}
      {back && <Button onClick={back.go}>{back.name}</Button>}
      {onNext && <Button onClick={onNext}>Next page</Button>}
    </div>
  );
}
