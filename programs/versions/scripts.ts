// A hook's script may lie beside the module that declares it, where it looks like one more module. Loading it to see
// whether it is a program would run it.
import { attempt } from "es-toolkit";
import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { commandsOf, type Declarations } from "../../model/versions/declarations.js";
import type { VersionLayout } from "../../model/versions/layout.js";
import { asBytes, parentOf, pathIn } from "../files/listing.js";
import type { UnpackedTree } from "./unpack.js";

type Located = Pick<VersionLayout, "kind" | "entry">;

const defaultExport = /export\s+default|as\s+default|{\s*default\s*}|module\.exports/;

/** Whether it is a module that seems to export no program. */
export function mayBeScript(tree: UnpackedTree, { kind, entry }: Located): boolean {
  if (kind !== "module") return false;
  // A file that cannot be read is reported when it is loaded.
  const [, text] = attempt(() => readFileSync(pathIn(tree.folder, entry), "utf8"));
  return !defaultExport.test(text ?? "");
}

/** The paths in the tree that a program's commands would name, if each of their words were a file. */
export function scriptsOf({ layout, info }: { layout: Located; info: Declarations }): string[] {
  const folder = layout.kind === "project" ? layout.entry : parentOf(layout.entry);
  return commandsOf(info).flatMap((words) => words.map((word) => posix.join("/", folder, asBytes(word))));
}
