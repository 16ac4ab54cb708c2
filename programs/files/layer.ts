// A layer is a folder that never changes, with a list of what it holds: a version's files, or installed packages.
// A run's copy is put together from layers.
import { readFileSync } from "node:fs";
import type { Entry } from "./listing.js";

export interface Layer {
  folder: string;
  /** A JSON file with its `Entry` list. */
  listing: string;
}

export function readListing({ listing }: Layer): Entry[] {
  return JSON.parse(readFileSync(listing, "utf8")) as Entry[];
}
