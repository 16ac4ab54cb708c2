// Python projects for tests. Their packages come from the wheels that were installed with the language host.
import { createHash } from "node:crypto";
import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { tool } from "./tools.js";

export async function pythonTools() {
  const bin = dirname(await tool("pulumi-language-python"));
  const wheels = join(bin, "..", "wheels");
  return {
    /** The folders to put on PATH. The first has the language host, and a `python3` with Pulumi's SDK. */
    path: [bin, dirname(await tool("uv")), dirname(await tool("poetry"))],
    python: join(bin, "python3"),
    offline: { PIP_NO_INDEX: "1", PIP_FIND_LINKS: wheels, UV_OFFLINE: "1", UV_FIND_LINKS: wheels },
  };
}

/** Changes if anything below the folder is written, added or removed. */
export function stateOfFolder(folder: string): Record<string, string> {
  const states: Record<string, string> = {};
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    const hash = entry.isFile() ? createHash("sha1").update(readFileSync(path)).digest("hex") : "";
    states[path] = `${lstatSync(path).ctimeMs} ${hash}`;
    if (entry.isDirectory()) Object.assign(states, stateOfFolder(path));
  }
  return states;
}
