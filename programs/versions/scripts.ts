// A hook's script may lie beside the module that declares it, where it looks like one more module. Loading it to see
// whether it is a program would run it.
import { partition } from "es-toolkit";
import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { commandsOf, type Declarations } from "../../model/versions/declarations.js";
import type { VersionLayout } from "../../model/versions/layout.js";
import { asBytes, parentOf, pathIn } from "../files/listing.js";
import type { UnpackedTree } from "./unpack.js";

type Located = Pick<VersionLayout, "kind" | "entry">;

/** A program has a default export, so a file without one is loaded last. By then it is known which are scripts. */
export function scriptsLast<Candidate extends Located>(tree: UnpackedTree, candidates: Candidate[]): Candidate[] {
  const exportsDefault = /export\s+default|as\s+default|{\s*default\s*}|module\.exports/;
  const mayBeProgram = ({ kind, entry }: Located): boolean =>
    kind !== "module" || exportsDefault.test(textOf(tree, entry));
  return partition(candidates, mayBeProgram).flat();
}

/** A file that cannot be read is reported when it is loaded. */
function textOf(tree: UnpackedTree, entry: string): string {
  try {
    return readFileSync(pathIn(tree.folder, entry), "utf8");
  } catch {
    return "";
  }
}

/** The paths in the tree that a program's commands would name, if each of their words were a file. */
export function scriptsOf({ layout, info }: { layout: Located; info: Declarations }): string[] {
  const folder = layout.kind === "project" ? layout.entry : parentOf(layout.entry);
  return commandsOf(info).flatMap((words) => words.map((word) => posix.join("/", folder, asBytes(word))));
}
