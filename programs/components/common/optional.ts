import { createRequire } from "node:module";
import { StackyardError } from "../../../model/errors.js";

/** Fails, with the cure, when an optional peer dependency is not installed. Loads nothing. */
export function requirePeer(name: string, purpose: string): void {
  try {
    createRequire(import.meta.url).resolve(`${name}/package.json`);
  } catch (cause) {
    const cure = `Run "npm install ${name}" where Stackyard is installed, on every worker`;
    throw new StackyardError("tool_missing", `${purpose} needs the optional package ${name}. ${cure}`, { cause });
  }
}
