// Places the boxes of a diagram in rows, with each upstream above what needs it.
import type { DiagramBox } from "stackyard/client";

export const BOX = { width: 232, height: 58 };
const GAP = { x: 20, y: 40 };
/** Room at the side for a line that has to pass a row. */
const MARGIN = 28;

interface Place {
  x: number;
  y: number;
}

interface Layout {
  width: number;
  height: number;
  /** In the order of the boxes. */
  places: Place[];
}

export function layOut(boxes: DiagramBox[]): Layout {
  const rows: number[][] = [];
  for (const [index, { depth }] of boxes.entries()) (rows[depth] ??= []).push(index);
  const widthOf = (row: number[]): number => row.length * (BOX.width + GAP.x) - GAP.x;
  const width = Math.max(0, ...rows.map(widthOf)) + 2 * MARGIN;

  const places: Place[] = [];
  // A box that stands under its upstreams has the fewest lines crossing. One with no links goes to the end of its row.
  const needed = new Set(boxes.flatMap(({ upstreams }) => upstreams));
  const wantedX = (index: number): number => {
    const above = (boxes[index]?.upstreams ?? []).map((upstream) => places[upstream]?.x ?? 0);
    if (above.length === 0) return needed.has(index) ? 0 : width;
    return above.reduce((sum, x) => sum + x) / above.length;
  };
  for (const [depth, row] of rows.entries()) {
    const left = (width - widthOf(row)) / 2;
    for (const [column, index] of row.toSorted((one, other) => wantedX(one) - wantedX(other)).entries())
      places[index] = { x: left + column * (BOX.width + GAP.x), y: depth * (BOX.height + GAP.y) };
  }
  return { width, height: rows.length * (BOX.height + GAP.y) - GAP.y, places };
}

/** An SVG path from an upstream's box to that of a stack which needs it. `width` is that of the layout. */
export function lineBetween(from: Place, to: Place, width: number): string {
  const [start, end] = [from.x + BOX.width / 2, to.x + BOX.width / 2];
  const bottom = from.y + BOX.height;
  if (to.y - bottom <= GAP.y) {
    const middle = bottom + GAP.y / 2;
    return `M${start} ${bottom} C${start} ${middle} ${end} ${middle - GAP.y / 4} ${end} ${to.y}`;
  }
  // It goes round the rows between, since behind one of their boxes it would seem to come from there.
  const [lane, shift] = end < width / 2 ? [MARGIN / 2, -BOX.width / 3] : [width - MARGIN / 2, BOX.width / 3];
  return `M${start + shift} ${bottom} v${GAP.y / 4} H${lane} V${to.y - GAP.y / 2} H${end + shift} V${to.y}`;
}
