import { createInterface } from "node:readline/promises";
import { stripVTControlCharacters, styleText } from "node:util";
import { StackyardError } from "../../model/errors.js";

/** Names, messages and logs come from programs and clouds, and must not steer the terminal. */
export const plain = (text: string): string => stripVTControlCharacters(text).replace(/(?![\n\t])\p{Cc}/gu, "");

export const say = (...lines: string[]): void =>
  void (lines.length > 0 && process.stdout.write(`${lines.join("\n")}\n`));
export const note = (line: string): void => void process.stderr.write(`${line}\n`);
export const printJson = (value: unknown): void => say(JSON.stringify(value, null, 2));

export function paint(style: "red" | "green" | "yellow" | "dim" | "bold", text: string): string {
  return process.stdout.isTTY && !process.env.NO_COLOR ? styleText(style, text) : text;
}

export function table(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map((cell) => plain(cell).replace(/\s+/g, " ")));
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

export function bar(fraction: number, width: number = 24): string {
  const filled = Math.floor(Math.min(1, fraction) * width);
  return "█".repeat(filled) + "░".repeat(width - filled);
}

/** Asks only a person at a terminal. A script has said what it wants. */
export async function confirm(question: string, flags: { yes?: boolean }): Promise<void> {
  if (flags.yes || !process.stdin.isTTY || !process.stdout.isTTY || process.stdin.readableEnded) return;
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  const answer = await terminal.question(`${question} [y/N] `).catch(() => "");
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new StackyardError("cancelled", "Nothing was done.");
}
