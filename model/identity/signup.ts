// What the scope `signup` may ask for.
import { isEqual, union, uniq } from "es-toolkit";
import { StackyardError } from "../errors.js";
import { applyRequestSchema, type ParsedApplyRequest } from "../fleet/fleet.js";
import type { JsonObject } from "../json.js";
import { refuseFor } from "./access.js";
import type { Actor } from "./actor.js";
import type { Grant } from "./grants.js";

const allowedFields: string[] = ["operation", "program", "inputs", "set", "message", "mustExist"];

export function requireSignupFields(actor: Actor, request: object): void {
  const given = Object.entries(request).filter(([, value]) => value !== undefined);
  const other = given.find(([field]) => !allowedFields.includes(field));
  if (other) refuseFor(actor, `may only set a program's inputs, and this request has ${other[0]}`);
}

/** The profiles and the labels that the actor's grant gives a new stack of this program. */
export function newStackValuesOf({ grants }: Actor, program: string | null): NonNullable<Grant["newStacks"]> {
  return grants.find(({ programs }) => program !== null && programs?.includes(program))?.newStacks ?? {};
}

const allowedListFields: string[] = ["stacks", "message", "dryRun", "digest"];
const allowedRowFields: string[] = ["stack", "program", "inputs", "labels", "dependsOn"];
/** The most stacks that one tenant can sign up with. */
const MOST_ROWS = 50;

/** Throws unless the list is one tenant's rows, with nothing but their inputs, their order and one label. */
export function requireSignupList(actor: Actor, request: ParsedApplyRequest): void {
  const { stacks } = request;
  if (stacks.length > MOST_ROWS) {
    throw new StackyardError("invalid_request", `A signup can have at most ${MOST_ROWS} stacks.`);
  }
  const defaults: Record<string, unknown> = applyRequestSchema.parse({ stacks });
  const given = Object.entries(request).filter(([field, value]) => !isEqual(value, defaults[field]));
  const otherInList = given.find(([field]) => !allowedListFields.includes(field));
  const otherInRow = stacks
    .flatMap((row) => Object.entries(row))
    .find(([field, value]) => value !== undefined && !allowedRowFields.includes(field));
  const other = otherInList ?? otherInRow;
  if (other) refuseFor(actor, `may only set inputs, dependsOn and a tenant's label, and this list has ${other[0]}`);

  const asTexts = (labels: Record<string, string> = {}): string[] =>
    Object.entries(labels).map((pair) => pair.join("="));
  const granted = actor.grants.flatMap(({ newStacks }) => asTexts(newStacks?.labels));
  const own = uniq(stacks.flatMap(({ labels }) => asTexts(labels))).filter((label) => !granted.includes(label));
  if (own.length > 1) refuseFor(actor, `may give one label, for the tenant, and this list has ${own.length}`);
}

/**
 * Refuses to set or remove an undeclared input. A project gets its inputs as config, so such an input could configure a
 * provider.
 */
export function requireOnlyDeclared(actor: Actor, declared: string[], before: JsonObject, after: JsonObject): void {
  const changed = union(Object.keys(before), Object.keys(after)).filter((key) => !isEqual(before[key], after[key]));
  const other = changed.find((key) => !declared.includes(key));
  if (other !== undefined) {
    refuseFor(actor, `may only change the inputs that the program declares, and "${other.slice(0, 100)}" is not one`);
  }
}
