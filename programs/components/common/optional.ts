import { createRequire } from "node:module";

/** Says what to do when an optional peer dependency is not installed. Loads nothing. */
export function missingPeer(name: string, major: number): string | undefined {
  try {
    createRequire(import.meta.url).resolve(`${name}/package.json`);
    return undefined;
  } catch {
    return `needs the optional package ${name}: run "npm install ${name}@${major}" wherever Stackyard is installed`;
  }
}
