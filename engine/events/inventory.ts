// Turns a resource of a state or an event into a masked entry of the inventory.
import type { InventoryEntry } from "../../model/resources/resources.js";
import type { Masker } from "../../model/text/mask.js";
import { excerpt } from "../../model/text/printable.js";

const LONGEST_TEXT = 4000;

export function entryOf(resource: Record<string, unknown>, masker: Masker): InventoryEntry {
  const { urn, id, parent, protect, retainOnDelete, external } = resource;
  const show = (text: unknown): string | null =>
    typeof text === "string" && text ? excerpt(masker.text(text), LONGEST_TEXT) : null;
  return {
    urn: show(urn) ?? "",
    id: show(id),
    parent: show(parent),
    protect: protect === true,
    ...(retainOnDelete === true && { retain: true }),
    external: external === true,
  };
}
