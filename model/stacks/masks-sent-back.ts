// A stack's inputs are shown with their secrets masked. Someone who edits them and sends them back must not deploy
// the mask in a secret's place.
import type { Change } from "../deployments/request.js";
import { invalid, type FieldIssue } from "../errors.js";
import { MASK } from "../text/mask.js";
import { sensitiveValues, type Spec } from "./spec.js";

const ADVICE = `holds the mask ${MASK} in a secret's place. Give the real value, or leave this one as it is`;

/**
 * A mask inside a longer text is refused only if the stack has secrets, since otherwise it cannot have replaced one.
 */
export function requireNoMasks(change: Change, before: Spec): void {
  const hasSecrets = sensitiveValues(before).length > 0;
  const isMask = (text: string): boolean => text === MASK || (hasSecrets && text.includes(MASK));
  const { program, version, profiles, ...values } = change;
  const issues: FieldIssue[] = pathsOf(values, isMask).map((path) => ({ path: path.join("."), message: ADVICE }));
  if (issues.length > 0) throw invalid("invalid_request", "The request is refused", issues);
}

function pathsOf(value: unknown, matches: (text: string) => boolean): string[][] {
  if (typeof value === "string") return matches(value) ? [[]] : [];
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) => pathsOf(item, matches).map((path) => [key, ...path]));
}
