// Takes out of a state what differs between any two runs of the CLI, and nothing else.
import { isEmptyObject, mapValues, pickBy, sortBy } from "es-toolkit";
import { canonical } from "../../model/json.js";
import type { State } from "../../state/snapshot.js";

const UUID = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;
const TIME = /\d{4}-\d\d-\d\dT[\d:.]+Z/g;

/**
 * For one backend's states. A time, and a provider's random ID, become the number of the operation in which they first
 * appeared, so that one which changes on only one backend still shows. A secret becomes its plaintext.
 */
export function comparer(decrypt: (ciphertext: string) => string) {
  const firstSeen = new Map<string, number>();

  return (state: State, operation: number, isOrdered: boolean) => {
    function label(text: string) {
      if (!firstSeen.has(text)) firstSeen.set(text, operation);
      return `<operation ${firstSeen.get(text)}>`;
    }
    const { manifest: _, ...deployment } = state.deployment ?? {};
    const plain = JSON.parse(JSON.stringify({ ...state, deployment }), (key, value) => {
      if (key === "ciphertext") return decrypt(value);
      // The engine keeps these lists as sets.
      if (key === "dependencies") return value.toSorted();
      // A refresh that runs the program drops empty lists in the engine's memory, and tells the journal nothing.
      if (key === "propertyDependencies") return withoutEmptyLists(value);
      return typeof value === "string" ? value.replace(UUID, label).replace(TIME, label) : value;
    });
    if (!isOrdered) plain.deployment.resources &&= sortBy(plain.deployment.resources, [(one) => canonical(one)]);
    return plain;
  };
}

function withoutEmptyLists(lists: Record<string, string[] | null>) {
  const kept = pickBy(lists, (urns) => Boolean(urns?.length));
  return isEmptyObject(kept) ? undefined : mapValues(kept, (urns) => urns?.toSorted());
}
