import { StackyardError } from "./errors.js";

export interface LabelTest {
  key: string;
  /** Absent when any value will do. */
  value?: string;
  negated: boolean;
}

/** Reads `tier=free,region!=eu,canary,!frozen`. Every test must hold. */
export function parseSelector(selector: string): LabelTest[] {
  return selector.split(",").map((term) => {
    const [, not, key, operator, value] = /^\s*(!?)([\w./-]+)\s*(?:(!=|==?)\s*([\w.:/@+-]*)\s*)?$/.exec(term) ?? [];
    if (key === undefined || (not && operator)) {
      const expected = "expected key=value, key!=value, key or !key, joined by commas";
      throw new StackyardError("invalid_request", `selector: cannot read "${term.slice(0, 100)}"; ${expected}`);
    }
    return { key, value, negated: Boolean(not) || operator === "!=" };
  });
}
