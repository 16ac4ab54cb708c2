// Edits an exported state. Nothing here reads or writes anything, so a list of edits applies wholly or not at all.
import { StackyardError } from "../../model/errors.js";
import { parseUrn } from "../../model/names.js";
import type { ImportEdit, StateEdit } from "../../model/state/request.js";
import { someOf } from "../../model/text/count.js";
import { pairResources } from "../../state/compare.js";
import { referencesOf, withReferences } from "../../state/references.js";
import { STACK_TYPE, type Resource, type State } from "../../state/snapshot.js";

export interface Edited {
  resources: Resource[];
  changes: EditChange[];
  /** The rest of the new state, if that does not come from the present one. */
  rest?: State;
}

export interface EditChange {
  op: StateEdit["action"] | "update";
  resource: Resource;
  /** The resource before the edit, unless it was added or removed. */
  earlier?: Resource;
}

/** Has a provider read a resource to import. Returns the resource, preceded by its provider if that is new too. */
export type Importer = (edit: ImportEdit, resources: Resource[]) => Promise<Resource[]>;

const NAMED_IN_REFUSAL = 5;

export function refusal(why: string): StackyardError {
  return new StackyardError("edit_refused", `${why} The state was not changed.`);
}

export function nameSome(resources: Resource[]): string {
  const urns = resources.map(({ urn }) => urn);
  return someOf(urns, NAMED_IN_REFUSAL, (count) => `${count} more`).join(", ");
}

export async function applyEdits(original: Resource[], edits: StateEdit[], importer: Importer): Promise<Edited> {
  const edited: Edited = { resources: original, changes: [] };
  for (const edit of edits) {
    if (edit.action === "import") await importResource(edited, edit, importer);
    else if (edit.action === "rename") rename(edited, edit.urn, edit.name);
    else if (edit.action === "remove") remove(edited, find(edited, edit), edit.dependents ?? false);
    else setProtection(edited, find(edited, edit), edit.action);
  }
  // This is checked after all edits, so that a resource and its dependents can be removed in any order.
  const present = new Set(edited.resources.map(({ urn }) => urn));
  const removed = new Set(edited.changes.flatMap(({ op, resource }) => (op === "remove" ? resource.urn : [])));
  const dangling = edited.resources.filter((resource) =>
    referencesOf(resource).some((urn) => removed.has(urn) && !present.has(urn)),
  );
  if (dangling.length > 0) {
    throw refusal(
      `These depend on a resource that would be removed: ${nameSome(dangling)}. Remove them along with it.`,
    );
  }
  return edited;
}

function findAll({ resources }: Edited, urn: string): Resource[] {
  if (parseUrn(urn).type === STACK_TYPE) throw refusal("The stack's own resource cannot be edited.");
  const found = resources.filter((resource) => resource.urn === urn);
  if (found.length === 0) throw refusal(`The state has no resource ${urn}.`);
  return found;
}

function find(edited: Edited, { urn, id }: { urn: string; id?: string }): Resource {
  const sameUrn = findAll(edited, urn);
  const [resource, another] = sameUrn.filter((found) => id === undefined || found.id === id);
  if (resource && !another) return resource;
  const ids = sameUrn.map((found) => found.id).join(" and ");
  throw refusal(`${urn} has the ID ${ids}. ${resource ? "Give the ID of the one that you mean." : `It is not ${id}.`}`);
}

function remove(edited: Edited, first: Resource, withDependents: boolean): void {
  const leaving = new Set([first]);
  const urns = new Set([first.urn]);
  // A state lists each resource after those that it depends on.
  for (const resource of withDependents ? edited.resources : []) {
    if (!referencesOf(resource).some((urn) => urns.has(urn))) continue;
    leaving.add(resource);
    urns.add(resource.urn);
  }
  const kept = [...leaving].filter(({ protect }) => protect === true);
  if (kept.length > 0) throw refusal(`${nameSome(kept)} is protected. Unprotect it first.`);
  edited.resources = edited.resources.filter((resource) => !leaving.has(resource));
  for (const resource of leaving) edited.changes.push({ op: "remove", resource });
}

function setProtection(edited: Edited, earlier: Resource, op: "protect" | "unprotect"): void {
  const protect = op === "protect";
  if (Boolean(earlier.protect) === protect) return;
  const resource = { ...earlier, protect };
  edited.resources = edited.resources.with(edited.resources.indexOf(earlier), resource);
  edited.changes.push({ op, resource, earlier });
}

/** A child's URN holds its parent's type and not its name, so only references change. */
function rename(edited: Edited, urn: string, name: string): void {
  const renamed = findAll(edited, urn);
  const newUrn = urn.slice(0, urn.length - parseUrn(urn).name.length) + name;
  requireFree(edited, newUrn);
  edited.resources = edited.resources.map((resource) =>
    withReferences(resource, (other) => (other === urn ? newUrn : other)),
  );
  for (const earlier of renamed) edited.changes.push({ op: "rename", resource: { ...earlier, urn: newUrn }, earlier });
}

async function importResource(edited: Edited, edit: ImportEdit, importer: Importer): Promise<void> {
  requireFree(edited, edit.urn);
  const { type } = parseUrn(edit.urn);
  const twin = edited.resources.find((other) => other.type === type && other.id === edit.id && !other.external);
  if (twin) throw refusal(`The stack already manages ${edit.id}, as ${twin.urn}. A rename gives it another name.`);
  const added = await importer(edit, edited.resources);
  // Other resources may name this URN, if an earlier edit removed it. It must come before the first of them.
  const firstDependent = edited.resources.findIndex((resource) => referencesOf(resource).includes(edit.urn));
  const position = firstDependent < 0 ? edited.resources.length : firstDependent;
  edited.resources = edited.resources.toSpliced(position, 0, ...added);
  for (const resource of added) if (resource.urn === edit.urn) edited.changes.push({ op: "import", resource });
}

function requireFree({ resources }: Edited, urn: string): void {
  if (resources.some((resource) => resource.urn === urn)) throw refusal(`The state already has ${urn}.`);
}

/** The changes that turn one list of resources into another. */
export function changesBetween(from: Resource[], to: Resource[]): EditChange[] {
  return pairResources(from, to).flatMap(({ resource, earlier, op }): EditChange[] => {
    if (!earlier) return [{ op: op === "removed" ? "remove" : "import", resource }];
    if (Boolean(earlier.protect) !== Boolean(resource.protect)) {
      return [{ op: resource.protect ? "protect" : "unprotect", resource, earlier }];
    }
    return fingerprintOf(earlier.inputs) === fingerprintOf(resource.inputs)
      ? []
      : [{ op: "update", resource, earlier }];
  });
}

/** A text for comparing parts of a state. It leaves out ciphertexts, since each write encrypts secrets anew. */
export function fingerprintOf(value: unknown): string {
  return JSON.stringify(value ?? {}, (key, item: unknown) => (key === "ciphertext" ? undefined : item));
}
