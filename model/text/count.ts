/** Such as "1 stack" or "1,200 stacks". */
export function countOf(amount: number, noun: string): string {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}
