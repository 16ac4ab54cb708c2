import { pino, type Logger } from "pino";
import type { Settings } from "../../model/settings.js";
import { note, plain } from "../view/text.js";

/** The fields of a log entry that are shown. */
interface Entry {
  level: number;
  msg?: string;
  stack?: string;
  deployment?: string;
  operation?: string;
  step?: string;
  status?: string;
  err?: { stack: string };
}

/** The number that pino gives to the level "warn". */
const warnLevel = 40;

/** A log for a person at a terminal: one short line for each warning, and for each entry about a deployment. */
export function readableLog({ logLevel }: Settings): Logger {
  function write(line: string): void {
    const { level, msg, stack, deployment, operation, step, status, err } = JSON.parse(line) as Entry;
    const isWanted = level >= warnLevel || deployment || logLevel === "debug";
    if (!isWanted) return;
    const time = new Date().toTimeString().slice(0, "hh:mm:ss".length);
    const columns = [time, stack, deployment, operation ?? step, status ?? msg, err?.stack];
    note(plain(columns.filter(Boolean).join("  ")));
  }
  return pino({ level: logLevel }, { write });
}
