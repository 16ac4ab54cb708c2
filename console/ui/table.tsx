import type { ReactNode } from "react";
import { useParams } from "../data/address.js";
import { Button } from "./button.js";
import { Empty } from "./states.js";

export interface Column<Row> {
  name: string;
  cell: (row: Row) => ReactNode;
  /** Shown in place of the name. */
  head?: ReactNode;
  /** `wide` is left out on a phone, `grow` takes the room that is left, and `end` is set to the right. */
  looks?: string;
  sort?: "ascending" | "descending";
}

interface TableProps<Row> {
  rows: Row[];
  columns: Column<Row>[];
  keyOf: (row: Row) => string;
  /** What to do when there are no rows. */
  empty: ReactNode;
}

export function Table<Row>({ rows, columns, keyOf, empty }: TableProps<Row>): ReactNode {
  if (rows.length === 0) return <Empty>{empty}</Empty>;
  return (
    <table>
      <thead>
        <tr>
          {columns.map(({ name, head, looks, sort }) => (
            <th key={name} scope="col" className={looks} aria-sort={sort}>
              {head ?? name}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)}>
            {columns.map(({ name, cell, looks }) => (
              <td key={name} className={looks}>
                {cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function actionsColumn<Row>(cell: (row: Row) => ReactNode): Column<Row> {
  const head = <span className="unseen">Actions</span>;
  return { name: "Actions", head, looks: "end", cell: (row) => <div className="actions end">{cell(row)}</div> };
}

/** For a list that the API gives by cursor. The cursor is in the address, so the browser's Back goes to the page before. */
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
