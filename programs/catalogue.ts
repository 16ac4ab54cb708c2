// The programs that come with this release of Stackyard.
import { once } from "es-toolkit";
import { candidatesIn, type ProgramEntry } from "./entry.js";
import { built } from "./installation.js";
import { describeProgram } from "./loader/describe.js";
import { loadProgram } from "./loader/load.js";

/** The programs by name. They are loaded at the first call. */
export const loadCatalogue: () => Promise<Map<string, ProgramEntry>> = once(async () => {
  const entries = new Map<string, ProgramEntry>();
  for (const path of candidatesIn(built("catalogue/programs"))) {
    const moduleCode = { file: path };
    const program = await loadProgram(moduleCode);
    if (!program) continue;
    const info = describeProgram(program, "catalogue");
    entries.set(program.name, { kind: "catalogue", path, moduleCode, program, info });
  }
  return entries;
});
