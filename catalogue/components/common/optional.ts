import { createRequire } from "node:module";

/** If an optional package is not installed, says how to install it. It does not load the package. */
export function missingPeer(name: string, major: number): string | undefined {
  try {
    createRequire(import.meta.url).resolve(`${name}/package.json`);
    return undefined;
  } catch {
    return `needs the optional package ${name}: run "npm install ${name}@${major}" wherever Stackyard is installed`;
  }
}
