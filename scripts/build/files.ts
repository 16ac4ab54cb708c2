// Writing the build's files, and crediting the libraries that are bundled into them.
import type { Metafile } from "esbuild";
import { chmod, mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

export interface BuiltFile {
  path: string;
  text: string;
}

/** Replaces the file in one step, and only if it has changed, so that a build never disturbs a running process. */
export async function emit(path: string, content: string | Uint8Array): Promise<void> {
  const bytes = Buffer.from(content);
  if ((await readIfPresent(path))?.equals(bytes)) return;
  const temporary = `${path}.${process.pid}`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(temporary, bytes);
  if (bytes.toString("latin1", 0, 2) === "#!") await chmod(temporary, 0o755);
  await rename(temporary, path);
}

/** A file whose name has the hash of its content would otherwise stay for ever. */
export async function removeAllBut(folder: string, names: string[]): Promise<void> {
  for (const name of await readdir(folder)) if (!names.includes(name)) await rm(join(folder, name), { force: true });
}

export function readIfPresent(path: string): Promise<Buffer | undefined> {
  return readFile(path).catch(() => undefined);
}

/** The licence of each library that a bundle has code from. A library without a licence file fails the build. */
export async function creditsFor(metafile: Metafile): Promise<string> {
  const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
  const packageFolders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const credits: string[] = [];
  for (const folder of packageFolders) {
    const licence = (await readdir(folder)).find((name) => /^licen[cs]e/i.test(name));
    const name = folder.split("node_modules/").at(-1);
    if (!licence && (await isInPublicDomain(folder))) continue;
    if (!licence) throw new Error(`${folder} is bundled, and has no licence file to credit`);
    credits.push(`/* Includes parts of ${name}.\n\n${await readFile(join(folder, licence), "utf8")}*/`);
  }
  return credits.join("\n");
}

async function isInPublicDomain(folder: string): Promise<boolean> {
  const { license } = JSON.parse(await readFile(join(folder, "package.json"), "utf8")) as { license?: string };
  return license === "Unlicense";
}
