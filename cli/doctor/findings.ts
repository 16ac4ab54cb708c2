import { messageOf } from "../../model/errors.js";
import { table } from "../view/text.js";

export interface Finding {
  check: string;
  ok: boolean;
  detail: string;
  /** What to do about a check that failed. */
  mend: string | null;
}

export interface Check {
  name: string;
  mend: string;
  /** Returns what it found, or throws what is wrong. */
  run(): Promise<string>;
}

const namesShown = 10;

export async function runCheck(check: Check): Promise<Finding> {
  try {
    return { check: check.name, ok: true, detail: await check.run(), mend: null };
  } catch (error) {
    return { check: check.name, ok: false, detail: messageOf(error), mend: check.mend };
  }
}

export function findingLines(findings: Finding[]): string[] {
  const rows: string[][] = [];
  for (const { check, ok, detail, mend } of findings) {
    rows.push([ok ? "ok" : "FAIL", check, detail]);
    if (mend) rows.push(["", "", `To mend: ${mend}`]);
  }
  return table(rows);
}

/** The first few of a list that may be as long as the fleet. */
export function someOf(names: string[]): string {
  const shown = names.slice(0, namesShown).join(", ");
  return names.length > namesShown ? `${shown} and ${names.length - namesShown} more` : shown;
}
