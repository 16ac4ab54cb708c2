// Works out where in a form each part of an error is shown, and in which words.
import { ApiError, type FieldIssue } from "stackyard/client";
import { inSentence, labelOf } from "./value/names.js";

export interface Problems {
  /** What no field accounts for. */
  top: string[];
  /** Each `path` is the name of a field, and each `message` a sentence. */
  fields: FieldIssue[];
}

export const noProblems: Problems = { top: [], fields: [] };

/** These refusals have no path, though each is about one field. */
const fieldsByCode: Record<string, string> = {
  unknown_program: "program",
  unknown_version: "version",
  version_blocked: "version",
  unknown_profile: "profiles",
  project_mismatch: "project",
  dependency_cycle: "dependsOn",
};

/** An error that the form finds itself, in the shape that the server would give it. */
export function issuesError(issues: FieldIssue[]): ApiError {
  return new ApiError(issues.map(({ message }) => message).join(" "), "invalid_request", 400, issues);
}

/** The server's messages follow a field's path, as in "name: is required". */
function sentenceOf(message: string): string {
  let text = message.trim();
  if (/^(is|must|needs|cannot|has|holds|would|goes|does|takes)\b/.test(text)) text = `this ${text}`;
  else if (text.startsWith("expected ")) text = text.replace("expected", "this must be");
  else if (/^not an?\b|^not the\b/.test(text)) text = `this is ${text}`;
  // A first word such as "shop/acme" or "minPerZone" is a name, and stays as it is written.
  if (/^[a-z]+[ ,]/.test(text)) text = text.charAt(0).toUpperCase() + text.slice(1);
  return text.replaceAll("`", "") + (/[.?!]$/.test(text) ? "" : ".");
}

/** A program's message may name another of its inputs, such as minPerZone. Values are quoted, or part of a longer word. */
function withLabels(message: string): string {
  return message.replace(/(?<=^|[ (`])[a-z]+(?:[A-Z][a-z]+)+(?=$|[ ,;)`])/g, (name) => `“${labelOf(name)}”`);
}

/** Such as "Node pools, item 2, name". */
function describePath(path: string): string {
  const parts = path.split(".").map((part) => (/^\d+$/.test(part) ? `Item ${Number(part) + 1}` : labelOf(part)));
  return parts.map((part, index) => (index === 0 ? part : inSentence(part))).join(", ");
}

/** `names` are those of the fields on show. An issue goes to the one whose name is the longest start of its path. */
export function problemsOf(error: Error, names: string[]): Problems {
  if (!(error instanceof ApiError)) return { top: [error.message], fields: [] };
  if (error.issues.length === 0) {
    const path = fieldsByCode[error.code];
    const { message } = error;
    return path && names.includes(path) ? { top: [], fields: [{ path, message }] } : { top: [message], fields: [] };
  }

  const longestFirst = names.toSorted((one, other) => other.length - one.length);
  const problems: Problems = { top: [], fields: [] };
  for (const { path, message } of error.issues) {
    const name = longestFirst.find((field) => path === field || path.startsWith(`${field}.`));
    const rest = name === undefined ? path : path.slice(name.length + 1);
    const said = sentenceOf(
      path.startsWith("inputs") && error.code === "invalid_inputs" ? withLabels(message) : message,
    );
    const sentence = rest ? `${describePath(rest)}: ${said}` : said;
    if (name === undefined) problems.top.push(sentence);
    else problems.fields.push({ path: name, message: sentence });
  }
  return problems;
}

/** What the attributes `required`, `min`, `max` and `step` refuse. The browser would say it in a bubble that fades. */
export function constraintIssues(form: HTMLFormElement): FieldIssue[] {
  return [...form.querySelectorAll<HTMLInputElement>("input, select, textarea")].flatMap((control) => {
    const message = control.willValidate && !control.closest("[hidden]") && brokenConstraint(control);
    return message ? [{ path: control.name, message }] : [];
  });
}

function brokenConstraint({ validity, required, value, type, min, max, validationMessage }: HTMLInputElement): string {
  if (validity.badInput) return type === "number" ? "must be a number" : "is not complete";
  if (validity.valueMissing || (required && value.trim() === "")) return "is required";
  if (type !== "number") return validationMessage;
  if (validity.rangeUnderflow) return `must be at least ${min}`;
  if (validity.rangeOverflow) return `must be at most ${max}`;
  return validity.stepMismatch ? "must be a whole number" : validationMessage;
}
