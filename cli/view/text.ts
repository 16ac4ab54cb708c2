// Printing to the terminal, and asking at it.
import { createInterface } from "node:readline/promises";
import { stripVTControlCharacters, styleText } from "node:util";
import { StackyardError } from "../../model/errors.js";
import { usageError } from "../request.js";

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

/** Whether `confirm` would put its question to somebody. */
export function willAsk(flags: { yes?: boolean }): boolean {
  return !flags.yes && Boolean(process.stdin.isTTY && process.stdout.isTTY) && !process.stdin.readableEnded;
}

/** For what takes many stacks, or erases. A script may not know how much it is asking for, so it must say `--yes`. */
export async function requireYes(question: string, flags: { yes?: boolean }): Promise<void> {
  if (flags.yes || willAsk(flags)) return confirm(question, flags);
  throw usageError(`${question} There is no terminal to ask at, so nothing was done. If that is meant, add --yes.`);
}

/** Throws unless the answer is yes. Only a person at a terminal is asked: a script has named its one stack already. */
export async function confirm(question: string, flags: { yes?: boolean }): Promise<void> {
  if (!willAsk(flags)) return;
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  // Ctrl-C or Ctrl-D rejects the question, which counts as no.
  const answer = await terminal.question(`${question} [y/N] `).catch(() => "");
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new StackyardError("cancelled", "Nothing was done.");
}
