import { StackyardError } from "../errors.js";
import { limits } from "../limits.js";

export interface LabelTest {
  key: string;
  /** Absent when any value will do. */
  value?: string;
  negated: boolean;
}

const termPattern = /^\s*(?<not>!?)(?<key>[\w./-]+)\s*(?:(?<operator>!=|==?)\s*(?<value>[\w.:/@+-]*)\s*)?$/;

/** Reads `tier=free,region!=eu,canary,!frozen`. Every test must hold, so no selector matches every stack. */
export function parseSelector(selector: string | undefined): LabelTest[] {
  if (selector === undefined) return [];
  const terms = selector.split(",");
  if (terms.length > limits.selectorTerms) {
    throw new StackyardError(
      "invalid_request",
      `A selector can have at most ${limits.selectorTerms} terms, and this one has ${terms.length}.`,
    );
  }
  return terms.map(parseTerm);
}

function parseTerm(term: string): LabelTest {
  const { not, key, operator, value } = termPattern.exec(term)?.groups ?? {};
  if (key === undefined || (not && operator)) {
    const expected = "Write key=value, key!=value, key or !key, with commas between them.";
    throw new StackyardError("invalid_request", `"${term.slice(0, 100)}" cannot be part of a selector. ${expected}`);
  }
  return { key, value, negated: Boolean(not) || operator === "!=" };
}

/** Which stacks something applies to. A field that is absent matches every stack. */
export interface StackScope {
  selector?: string | null;
  project?: string | null;
}

export function isInScope(scope: StackScope, project: string, labels: Record<string, string>): boolean {
  if (scope.project && scope.project !== project) return false;
  const holds = ({ key, value, negated }: LabelTest): boolean =>
    negated !== (Object.hasOwn(labels, key) && (value === undefined || labels[key] === value));
  return !scope.selector || parseSelector(scope.selector).every(holds);
}

export function isSelector(text: string): boolean {
  try {
    parseSelector(text);
    return true;
  } catch {
    return false;
  }
}
