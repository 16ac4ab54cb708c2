// A folder with a Pulumi.yaml: a user's own project, in any language.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "yaml";
import { isObject } from "../../model/json.js";
import { digestOf } from "./bundle.js";

export interface Project {
  folder: string;
  /** The project's name in `Pulumi.yaml`, which is part of every URN. */
  name: string;
  description: string | null;
  backendUrl?: string;
  /** Where its `Pulumi.<stack>.yaml` files are, from the folder. */
  configDir: string;
}

/** Installed packages and caches: no part of the program's own code. */
const notSource: ReadonlySet<string> = new Set([
  ".git",
  "node_modules",
  "venv",
  ".venv",
  "__pycache__",
  ".pulumi",
  "obj",
]);

export function projectFileIn(folder: string): string | undefined {
  return ["Pulumi.yaml", "Pulumi.yml"].map((name) => join(folder, name)).find((file) => existsSync(file));
}

export async function readProject(folder: string, file: string): Promise<Project> {
  const value: unknown = parse(await readFile(file, "utf8"), { logLevel: "error", uniqueKeys: false });
  if (!isObject(value) || typeof value.name !== "string") throw new Error("it has no `name`");
  const text = (item: unknown): string | undefined => (typeof item === "string" ? item : undefined);
  return {
    folder,
    name: value.name,
    description: text(value.description) ?? null,
    backendUrl: isObject(value.backend) ? text(value.backend.url) : undefined,
    configDir: text(value.stackConfigDir) ?? ".",
  };
}

/** Covers the project's files and this stack's config file, so that adding a tenant changes no other's digest. */
export async function projectDigest(folder: string, stack: string): Promise<string> {
  const files: string[] = [];
  const visit = async (relative: string): Promise<void> => {
    for (const entry of await readdir(join(folder, relative), { withFileTypes: true })) {
      const [path, configOf] = [join(relative, entry.name), /^Pulumi\.(.+)\.ya?ml$/.exec(entry.name)?.[1]];
      if (notSource.has(entry.name) || (configOf !== undefined && configOf !== stack)) continue;
      if (entry.isDirectory()) await visit(path);
      else if ((await stat(join(folder, path)).catch(() => undefined))?.isFile()) {
        files.push(
          `${path} ${createHash("sha256")
            .update(await readFile(join(folder, path)))
            .digest("hex")}`,
        );
      }
    }
  };
  await visit(".");
  return digestOf(files.sort());
}
