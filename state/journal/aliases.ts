// An alias gives a resource a new URN. The resources that the update has not reached yet still name the old one.
import { mapValues, omit } from "es-toolkit";
import { parseUrn } from "../../model/names.js";
import { withReferences } from "../references.js";
import { STACK_TYPE, type Resource, type Snapshot } from "../snapshot.js";

/** The snapshot with every reference at its new URN, and without the aliases. */
export function resolveAliases(snapshot: Snapshot): Snapshot {
  const newUrns = findNewUrns(snapshot.resources ?? []);
  if (newUrns.size === 0) return snapshot;
  const toNewUrn = (urn: string): string => newUrns.get(urn) ?? urn;
  const resources = snapshot.resources?.map(
    (resource) => omit(withReferences(resource, toNewUrn), ["aliases"]) as Resource,
  );
  const snippets = snapshot.snippets?.map((snippet) => ({
    ...snippet,
    references: snippet.references && mapValues(snippet.references, toNewUrn),
  }));
  return { ...snapshot, resources, snippets };
}

function findNewUrns(resources: Resource[]): Map<string, string> {
  const newUrns = new Map<string, string>();
  for (const { urn, aliases, parent } of resources) {
    for (const alias of (aliases ?? []) as string[]) {
      const other = newUrns.get(alias) ?? urn;
      if (other !== urn) throw new Error(`${other} and ${urn} both have the alias ${alias}`);
      newUrns.set(alias, urn);
    }
    const newParent = typeof parent === "string" ? newUrns.get(parent) : undefined;
    if (newParent && typesIn(newParent) !== STACK_TYPE) newUrns.set(urn, urnUnder(newParent, urn));
  }
  return newUrns;
}

/** The types of the resource's ancestors and its own, joined by `$`. */
function typesIn(urn: string): string {
  return urn.split("::")[2] ?? "";
}

/** A URN holds its parent's types, so it changes when they do. */
function urnUnder(parent: string, urn: string): string {
  const [stack, project] = urn.split("::");
  const { type, name } = parseUrn(urn);
  return `${stack}::${project}::${typesIn(parent)}$${type}::${name}`;
}
