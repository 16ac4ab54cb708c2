// Prints a list as text, as JSON, or as CSV for a spreadsheet.
import { stringify } from "csv-stringify/sync";
import { pick } from "es-toolkit/object/pick";
import { plain, printJson, say } from "./text.js";

export interface ListFlags {
  json?: boolean;
  csv?: boolean;
}

interface ListView<Item> {
  /** The list as text. A long one takes a while to lay out, so this is not called for JSON or CSV. */
  lines: (items: Item[]) => string[];
  /** The CSV's columns. Each holds the item's field of that name, unless `cells` gives it. */
  columns: readonly (keyof Item & string)[];
  /** A key that is not in `columns`, such as a label's, becomes a column after those. */
  cells?(item: Item): Record<string, unknown>;
}

/** A spreadsheet takes a text that starts with one of these for a formula, even after spaces. */
const formulaStart = /^\s*[=+\-@＝＋－＠]|^[\t\r]/;

export function printList<Item extends object>(items: Item[], flags: ListFlags, view: ListView<Item>): void {
  if (flags.json) return printJson(items);
  if (!flags.csv) return say(...view.lines(items));
  const cells = items.map((item) => view.cells?.(item) ?? {});
  const columns = new Set([...view.columns, ...cells.flatMap(Object.keys).sort()]);
  const rows = items.map((item, index) => ({ ...pick(item, view.columns), ...cells[index] }));
  process.stdout.write(csvOf(rows, [...columns]));
}

export function csvOf(rows: object[], columns: string[], header: boolean = true): string {
  const safeText = (text: string): string => (formulaStart.test(plain(text)) ? `'${plain(text)}` : plain(text));
  const cast = { boolean: String, string: safeText, object: (value: object) => safeText(JSON.stringify(value)) };
  // A spreadsheet that splits at semicolons or tabs must not find a new cell inside a text.
  return stringify(rows, { header, columns, cast, quoted_match: /[;\t]/ });
}
