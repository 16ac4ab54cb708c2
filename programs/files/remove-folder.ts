import { execFile } from "node:child_process";
import { rm } from "node:fs/promises";
import { promisify } from "node:util";

/** Removes a folder with all that it holds, even where a program has made parts of it read-only. */
export async function removeFolder(folder: string): Promise<void> {
  try {
    await rm(folder, { recursive: true, force: true });
  } catch {
    await promisify(execFile)("chmod", ["-R", "u+rwx", folder]).catch(() => undefined);
    await rm(folder, { recursive: true, force: true });
  }
}
