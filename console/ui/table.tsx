// The table of every list.
import type { UseQueryResult } from "@tanstack/react-query";
import { useState, useSyncExternalStore, type ReactNode } from "react";
import type { Page } from "stackyard/client";
import { CountedPager, Pager } from "./pager.js";
import { Empty, Loaded } from "./states.js";

export interface Column<Row> {
  name: string;
  cell: (row: Row) => ReactNode;
  /** Shown in place of the name. */
  head?: ReactNode;
  /**
   * CSS classes. `lead` names the row, `grow` takes the remaining width, and `end` is aligned right. On a narrow screen
   * `wide` is left out, and `under` moves beneath the row's name: use that for what one decides by.
   */
  looks?: string;
  sort?: "ascending" | "descending";
}

interface TableProps<Row> {
  rows: Row[];
  columns: Column<Row>[];
  keyOf: (row: Row) => string;
  /** Shown in place of the table when there are no rows. */
  empty?: ReactNode;
  /** Shows the rows in pages of this size. */
  perPage?: number;
  /** Picks the row that a link has led to. It is highlighted, and scrolled into view. */
  isMarked?: (row: Row) => boolean;
}

export function Table<Row>({ rows, perPage, empty, ...table }: TableProps<Row>): ReactNode {
  const [chosenOffset, setOffset] = useState<number>();
  if (rows.length === 0) return <Empty>{empty}</Empty>;
  if (!perPage) return <Rows rows={rows} {...table} />;

  // The list may have become shorter since the page was chosen.
  const wanted = chosenOffset ?? Math.max(0, table.isMarked ? rows.findIndex(table.isMarked) : 0);
  const offset = Math.floor(Math.min(wanted, rows.length - 1) / perPage) * perPage;
  return (
    <>
      <Rows rows={rows.slice(offset, offset + perPage)} {...table} />
      <CountedPager offset={offset} perPage={perPage} total={rows.length} onMove={setOffset} />
    </>
  );
}

function Rows<Row>({ rows, columns, keyOf, isMarked }: Omit<TableProps<Row>, "empty">): ReactNode {
  const moved = useIsNarrow() ? columns.filter((column) => hasLook(column, "under")) : [];
  const shown = columns.filter((column) => !moved.includes(column));
  const lead = shown.find((column) => hasLook(column, "lead")) ?? shown[0];
  return (
    <table>
      <thead>
        <tr>
          {shown.map(({ name, head, looks, sort }) => (
            <th key={name} scope="col" className={looks} aria-sort={sort}>
              {head ?? name}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)} {...(isMarked?.(row) && { "aria-current": true, ref: scrollToRow })}>
            {shown.map((column) => (
              <td key={column.name} className={column.looks}>
                {column.cell(row)}
                {column === lead &&
                  moved.map(({ name, cell }) => (
                    <div key={name} className="beneath" data-name={name}>
                      {cell(row)}
                    </div>
                  ))}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function hasLook({ looks = "" }: { looks?: string }, look: string): boolean {
  return looks.split(" ").includes(look);
}

function scrollToRow(row: HTMLElement | null): void {
  row?.scrollIntoView({ block: "center" });
}

/** The width at which styles/lists.css leaves out the `wide` columns. */
const narrowScreen = matchMedia("(max-width: 1100px)");

function onWidthChange(listener: () => void): () => void {
  narrowScreen.addEventListener("change", listener);
  return () => narrowScreen.removeEventListener("change", listener);
}

function useIsNarrow(): boolean {
  return useSyncExternalStore(onWidthChange, () => narrowScreen.matches);
}

interface PagedTableProps<Row> extends Omit<TableProps<Row>, "rows" | "perPage"> {
  query: UseQueryResult<Page<Row>>;
  hidesPager?: boolean;
}

/** One page of a list that the API gives by cursor. */
export function PagedTable<Row>({ query, hidesPager, ...table }: PagedTableProps<Row>): ReactNode {
  return (
    <Loaded query={query}>
      {({ items, next }) => (
        <>
          <Table rows={items} {...table} />
          {!hidesPager && <Pager next={next} />}
        </>
      )}
    </Loaded>
  );
}

export function actionsColumn<Row>(cell: (row: Row) => ReactNode): Column<Row> {
  const head = <span className="unseen">Actions</span>;
  return { name: "Actions", head, looks: "end", cell: (row) => <div className="actions end">{cell(row)}</div> };
}
