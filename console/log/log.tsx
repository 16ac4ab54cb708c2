// A deployment's log. Only the lines in view are read and drawn.
import { useLayoutEffect, useRef, useState, type ReactNode } from "react";
import type { Deployment } from "stackyard/client";
import { logDownloadUrl, useLogLines, useLogSize } from "../data/log.js";
import { CheckField } from "../form/fields.js";
import { Card } from "../ui/page.js";
import { Empty, Loaded } from "../ui/states.js";
import { count } from "../ui/text.js";
import { LogText } from "./line.js";
import { geometryOf, LINE_PX, linesAt, scrollFor, VIEW_LINES } from "./scroll.js";
import { LogSearch } from "./search.js";

function lineInAddress(): number | undefined {
  return Number(/^#L(\d+)$/.exec(location.hash)?.[1]) || undefined;
}

export function Log({ deployment: { id, finishedAt } }: { deployment: Deployment }): ReactNode {
  const isLive = finishedAt === null;
  const head = useLogSize(id, isLive);
  const [chosen, setChosen] = useState(lineInAddress);
  const [follows, setFollows] = useState(chosen === undefined);
  const [wanted, setWanted] = useState("");

  function choose(line: number): void {
    history.replaceState(history.state, "", `#L${line}`);
    setFollows(false);
    setChosen(line);
  }
  const actions = (
    <>
      {isLive && (
        <CheckField
          name="follow"
          label="Follow"
          checked={follows}
          onChange={(event) => setFollows(event.target.checked)}
        />
      )}
      <a className="button" href={logDownloadUrl(id)} download={`${id}.log`}>
        Download
      </a>
    </>
  );
  return (
    <Card title="Log" actions={actions}>
      <Loaded query={head}>
        {({ total, pruned }) => {
          if (total === 0)
            return <Empty>{pruned ? "This log has been deleted, as it was old." : "Nothing has been logged."}</Empty>;
          return (
            <>
              <LogSearch id={id} isLive={isLive} wanted={wanted} onSearch={setWanted} onFound={choose} />
              <Lines
                id={id}
                total={total}
                chosen={chosen}
                wanted={wanted}
                follows={follows}
                onChoose={choose}
                onFollow={setFollows}
              />
            </>
          );
        }}
      </Loaded>
    </Card>
  );
}

interface LinesProps {
  id: string;
  total: number;
  chosen: number | undefined;
  wanted: string;
  /** Whether the view scrolls to each new last line. */
  follows: boolean;
  onChoose: (line: number) => void;
  onFollow: (follows: boolean) => void;
}

function Lines({ id, total, chosen, wanted, follows, onChoose, onFollow }: LinesProps): ReactNode {
  const view = useRef<HTMLDivElement>(null);
  const { heightPx } = geometryOf(total);
  const [scrollTop, setScrollTop] = useState(Math.max(0, scrollFor(chosen ?? total, total)));
  const { first, last, topPx } = linesAt(scrollTop, total);
  const texts = useLogLines(id, first, last, total);

  useLayoutEffect(() => {
    if (follows) view.current?.scrollTo({ top: heightPx });
  }, [follows, heightPx, total]);
  const shown = useRef<number>(undefined);
  useLayoutEffect(() => {
    if (chosen === undefined || shown.current === chosen) return;
    shown.current = chosen;
    view.current?.scrollTo({ top: scrollFor(chosen, total) });
    view.current?.scrollIntoView({ block: "nearest" });
  }, [chosen, total]);

  function onScroll({ scrollTop: top, scrollHeight, clientHeight }: HTMLElement): void {
    setScrollTop(top);
    onFollow(top + clientHeight >= scrollHeight - LINE_PX);
  }
  const numbers = Array.from({ length: last - first + 1 }, (_, index) => first + index);
  return (
    <div
      ref={view}
      className="log"
      role="region"
      aria-label={count(total, "line")}
      tabIndex={0}
      style={{ maxHeight: VIEW_LINES * LINE_PX }}
      onScroll={(event) => onScroll(event.currentTarget)}
    >
      <div style={{ height: heightPx }}>
        <div className="log-lines" style={{ top: topPx }}>
          {numbers.map((number) => (
            <div key={number} className={number === chosen ? "line chosen" : "line"}>
              <a
                href={`#L${number}`}
                tabIndex={-1}
                onClick={(event) => {
                  event.preventDefault();
                  shown.current = number;
                  onChoose(number);
                }}
              >
                {number}
              </a>
              <LogText text={texts.get(number) ?? ""} wanted={wanted} />
            </div>
          ))}
        </div>
      </div>
    </div>
  );
}
