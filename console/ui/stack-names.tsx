import { Fragment, useState, type ReactNode } from "react";
import { Button } from "./button.js";
import { Table, type Column } from "./table.js";
import { StackLink } from "./text.js";

const NAMED_AT_FIRST = 5;
const columns: Column<string>[] = [{ name: "Stack", looks: "lead", cell: (id) => <StackLink id={id} /> }];

/** Names the first few stacks, and all of them on request. */
export function StackNames({ stacks }: { stacks: string[] }): ReactNode {
  const [showsAll, setShowsAll] = useState(false);
  const toggle = stacks.length > NAMED_AT_FIRST && (
    <Button look="quiet" onClick={() => setShowsAll(!showsAll)}>
      {showsAll ? "Show fewer" : `Show all ${stacks.length.toLocaleString("en")}`}
    </Button>
  );
  return (
    <div className="stack-names">
      {!showsAll &&
        stacks.slice(0, NAMED_AT_FIRST).map((id, index) => (
          <Fragment key={id}>
            {index > 0 && ", "}
            <StackLink id={id} />
          </Fragment>
        ))}{" "}
      {toggle}
      {showsAll && (
        <div className="card">
          <Table rows={stacks} columns={columns} keyOf={(id) => id} perPage={20} />
        </div>
      )}
    </div>
  );
}
