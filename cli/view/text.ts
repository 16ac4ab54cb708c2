// Printing to the terminal, and asking at it.
import { createInterface } from "node:readline/promises";
import { stripVTControlCharacters, styleText } from "node:util";
import { StackyardError } from "../../model/errors.js";

export type Style = "red" | "green" | "yellow" | "dim" | "bold";

const barWidth = 24;

/**
 * Removes escape sequences and control characters, except for newlines and tabs. Names, messages and logs come from
 * programs and clouds, and must not be able to move the cursor or clear the screen.
 */
export function plain(text: string): string {
  return stripVTControlCharacters(text).replace(/(?![\n\t])\p{Cc}/gu, "");
}

/** Prints lines to standard output. */
export function say(...lines: string[]): void {
  if (lines.length > 0) process.stdout.write(`${lines.join("\n")}\n`);
}

/** Prints a line to standard error. */
export function note(line: string): void {
  process.stderr.write(`${line}\n`);
}

export function printJson(value: unknown): void {
  say(JSON.stringify(value, null, 2));
}

/** Colours text, but only for a terminal. */
export function paint(style: Style, text: string): string {
  return process.stdout.isTTY && !process.env.NO_COLOR ? styleText(style, text) : text;
}

export function indent(lines: string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

export function shorten(text: string, longest: number): string {
  return text.length > longest ? `${text.slice(0, longest)}…` : text;
}

/** Such as "1 stack" or "2 stacks". */
export function countOf(count: number, noun: string): string {
  return count === 1 ? `1 ${noun}` : `${count} ${noun}s`;
}

/** Lines up the cells in columns. Each row becomes one line, whatever its cells hold. */
export function table(rows: string[][]): string[] {
  const cleanRows = rows.map((row) => row.map((cell) => plain(cell).replace(/\s+/g, " ")));
  const widths: number[] = [];
  for (const row of cleanRows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  return cleanRows.map((row) => {
    const padded = row.map((cell, column) => cell.padEnd(widths[column] ?? 0));
    return padded.join("  ").trimEnd();
  });
}

/** A progress bar for a fraction from 0 to 1. */
export function bar(fraction: number): string {
  const filled = Math.floor(Math.min(1, fraction) * barWidth);
  return "█".repeat(filled) + "░".repeat(barWidth - filled);
}

/** Throws unless the answer is yes. Only a person at a terminal is asked: a script has already said what it wants. */
export async function confirm(question: string, flags: { yes?: boolean }): Promise<void> {
  const canAsk = process.stdin.isTTY && process.stdout.isTTY && !process.stdin.readableEnded;
  if (flags.yes || !canAsk) return;
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  // Ctrl-C or Ctrl-D rejects the question, which counts as no.
  const answer = await terminal.question(`${question} [y/N] `).catch(() => "");
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new StackyardError("cancelled", "Nothing was done.");
}
