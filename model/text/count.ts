/** Such as "1 stack" or "1,200 stacks". */
export function countOf(amount: number, noun: string): string {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

/** The first `most` items. If there are more, a last one says how many. */
export function someOf(items: string[], most: number, rest: (count: number) => string = andMore): string[] {
  return items.length > most ? [...items.slice(0, most), rest(items.length - most)] : items;
}

const andMore = (count: number): string => `and ${count} more`;
