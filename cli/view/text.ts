// Printing to the terminal.
import { stripVTControlCharacters, styleText } from "node:util";

export { countOf } from "../../model/text/count.js";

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

/** Prints a command's result: as JSON if that was asked for, and otherwise as these lines. */
export function printResult(flags: { json?: boolean }, result: unknown, lines: string | string[]): void {
  if (flags.json) printJson(result);
  else say(...[lines].flat());
}

/** Colours text, but only for a terminal. */
export function paint(style: Style, text: string): string {
  return process.stdout.isTTY && !process.env.NO_COLOR ? styleText(style, text) : text;
}

export function indent(lines: string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

/** Indented lines under a title, or nothing if there are no lines. */
export function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? [title, ...indent(lines)] : [];
}

/** A string without quotes, and any other value as JSON. */
export function asText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

export function shorten(text: string, longest: number): string {
  return text.length > longest ? `${text.slice(0, longest)}…` : text;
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

/** A table with a header, or the sentence `ifEmpty` when there are no rows. */
export function listTable(header: string[], rows: string[][], ifEmpty: string): string[] {
  return rows.length > 0 ? table([header, ...rows]) : [ifEmpty];
}

/** An ISO time without its fraction of a second. */
export function toTheSecond(time: string): string {
  return time.replace(/\.\d+/, "");
}

/** A progress bar for a fraction from 0 to 1. */
export function bar(fraction: number): string {
  const filled = Math.floor(Math.min(1, fraction) * barWidth);
  return "█".repeat(filled) + "░".repeat(barWidth - filled);
}
